#include "serve/address.h"
#include "serve/routes.h"
#include "serve/serve_fixture.h"

namespace wakedb::testing {
namespace {

const Words data_routes{"/v1/event/stream",
                        "/v1/status",
                        "/v1/schema",
                        "/v1/tables/tasks/rows",
                        "/v1/tables/tasks/row?key=web&key=1",
                        "/v1/tables/tasks/history?key=web&key=1",
                        "/v1/log",
                        "/v1/log/1",
                        "/v1/consumers",
                        "/v1/consumers/audit",
                        "/metrics",
                        "/%6detrics",
                        "/v1/nothing"};

class Access : public ServeTest {
 protected:
  Answer get_with(const std::string& header, const std::string& value,
                  const std::string& target = "/v1/status") const {
    return get(target, {.headers = {{header, value}}});
  }

  std::string token_file = directory / "token";
};

TEST_F(Access, OnLoopbackOnlyItsOwnNamesAreAdmitted) {
  start({"--allow-host", "audit.example"});
  for (const char* host : {"localhost", "LocalHost:1", "127.0.0.1:80", "127.8.8.8", "[::1]",
                           "[::1]:80", "Audit.example:443"}) {
    EXPECT_EQ(get_with("Host", host).status, 200) << host;
  }
  for (const char* host : {"other.example", "localhost.other.example", "127.0.0.1.other.example:80",
                           "localhost:80@other.example", "192.0.2.1", "[::2]"}) {
    EXPECT_TRUE(refused(get_with("Host", host), 403, "Host")) << host;
  }
  for (const std::string& target : data_routes) {
    EXPECT_EQ(get_with("Host", "other.example", target).status, 403) << target;
  }
  RawClient nameless(url);
  nameless.send("GET /v1/status HTTP/1.0\r\n\r\n");
  EXPECT_TRUE(nameless.read_all().starts_with("HTTP/1.1 403"));
}

TEST_F(Access, WithATokenFileEveryRouteWithDataNeedsTheToken) {
  write_file(token_file, "s3cr3t-token\r\n");
  start({"--token-file", token_file});
  for (const std::string& target : data_routes) {
    EXPECT_TRUE(refused(get(target), 401, "token")) << target;
  }
  for (const std::string wrong : {"s3cr3t-toke", "s3cr3t-tokeN", "s3cr3t-token2"}) {
    EXPECT_EQ(get_with("X-Nomad-Token", wrong).status, 401);
    const Answer answer = get_with("Authorization", "Bearer " + wrong);
    EXPECT_EQ(answer.status, 401);
    EXPECT_FALSE(contains(answer.body, "s3cr3t"));
  }
  EXPECT_EQ(get_with("Authorization", "Basic s3cr3t-token").status, 401);
  EXPECT_EQ(get_with("Authorization", "Bearer").status, 401);
  EXPECT_EQ(get_with("Authorization", "bearer s3cr3t-token").status, 200);
  EXPECT_EQ(get_with("X-Nomad-Token", "s3cr3t-token").status, 200);
  EXPECT_EQ(get("/").status, 200);
}

TEST_F(Access, BeyondLoopbackAnyHostWillDoButOnlyWithTheToken) {
  serve::Site site{.database = Database::open(database),
                   .access = {.checks_host = false, .token = "word"}};
  serve::Request request{.target = "/v1/status", .host = "db.example"};
  EXPECT_EQ(serve::answer(site, request).status, 401);
  request.nomad_token = "word";
  EXPECT_EQ(serve::answer(site, request).status, 200);
}

TEST_F(Access, AnAddressBeyondLoopbackNeedsATokenFile) {
  // There is no database, so it could not go on to listen.
  for (const char* address : {"0.0.0.0:0", "[::]:0"}) {
    EXPECT_TRUE(failed_with(run(wakedb_with({"serve", directory / "none", "--listen", address})), 2,
                            {"--token-file"}));
  }
  EXPECT_TRUE(serve::parse_address("localhost:1").is_loopback);
  EXPECT_EQ(serve::parse_address("[::1]:65535").text(), "[::1]:65535");
}

TEST_F(Access, AFileThatHoldsNoTokenIsRefused) {
  for (const std::string& text :
       Words{"", " \n", "s3cr3t-a\ns3cr3t-b", "s3cr3t-%41", std::string(5000, 'x')}) {
    write_file(token_file, text);
    EXPECT_TRUE(failed_with(attempt({"serve", "--token-file", token_file}), 1, {token_file}));
  }
  EXPECT_TRUE(failed_with(attempt({"serve", "--token-file", directory / "none"}), 1, {"none"}));
}

TEST_F(Access, BadOptionsAreRefusedByName) {
  const std::vector<Words> cases{{"--listen", "127.0.0.1"},   {"--listen", "127.0.0.1:65536"},
                                 {"--listen", "::1:80"},      {"--listen", ":80"},
                                 {"--max-streams", "0"},      {"--max-streams", "801"},
                                 {"--stall-timeout", "soon"}, {"--tls-key", "key.pem"}};
  for (const Words& words : cases) {
    EXPECT_TRUE(failed_with(attempt({"serve", words[0], words[1]}), 2, {words[0]})) << words[1];
  }
}

TEST_F(Access, ASecondServerCannotShareThePort) {
  start();
  const std::string address = url.substr(url.rfind('/') + 1);
  EXPECT_TRUE(failed_with(attempt({"serve", "--listen", address}), 1, {address, "in use"}));
}

TEST_F(Access, NothingCanBeWritten) {
  start();
  for (const char* method : {"POST", "PUT", "PATCH", "DELETE"}) {
    EXPECT_TRUE(
        refused(get("/v1/tables/tasks/rows", {.method = method, .body = std::string(100'000, 'x')}),
                405, "only reads"));
  }
  // A long body is not waited for.
  RawClient uploader(url);
  uploader.send("PUT /v1/log HTTP/1.1\r\nHost: localhost\r\nContent-Length: 1048577\r\n\r\n");
  EXPECT_TRUE(uploader.read_all().starts_with("HTTP/1.1 405"));
}

TEST_F(Access, WithACertificateItSpeaksOnlyTls) {
  const std::string certificate = directory / "certificate.pem";
  const std::string key = directory / "key.pem";
  ASSERT_EQ(run({"openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256",
                 "-nodes", "-subj", "/CN=127.0.0.1", "-addext", "subjectAltName=IP:127.0.0.1",
                 "-keyout", key, "-out", certificate})
                .exit_code,
            0);
  EXPECT_TRUE(failed_with(attempt({"serve", "--tls-cert", key, "--tls-key", key}), 1,
                          {key, "a certificate"}));
  const std::string other_key = directory / "other.pem";
  ASSERT_EQ(run({"openssl", "genpkey", "-algorithm", "ec", "-pkeyopt", "ec_paramgen_curve:P-256",
                 "-out", other_key})
                .exit_code,
            0);
  EXPECT_TRUE(failed_with(attempt({"serve", "--tls-cert", certificate, "--tls-key", other_key}), 1,
                          {other_key, "do not match"}));

  add_bulky_tasks();
  start({"--tls-cert", certificate, "--tls-key", key});
  HttpClient client(url);
  for (int round = 0; round < 2; ++round) {
    const Answer answer =
        client.fetch("/v1/tables/tasks/rows?limit=20", {.certificate_file = certificate});
    ASSERT_EQ(answer.status, 200) << answer.body;
    EXPECT_EQ(elements(member(answer.body, "rows")).size(), 20U);
  }
  EXPECT_EQ(client.connections(), 1);
  const auto connects_with = [&](const char* version) {
    return run({"openssl", "s_client", "-connect", url.substr(url.rfind('/') + 1), version,
                "-cipher", "DEFAULT:@SECLEVEL=0"})
               .exit_code == 0;
  };
  EXPECT_TRUE(connects_with("-tls1_2"));
  EXPECT_FALSE(connects_with("-tls1_1"));
  RawClient plain(url);
  plain.send("GET /v1/status HTTP/1.1\r\nHost: localhost\r\n\r\n");
  EXPECT_FALSE(contains(plain.read_all(), "revision"));
}

}  // namespace
}  // namespace wakedb::testing
