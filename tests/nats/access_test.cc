#include <fmt/format.h>

#include <csignal>

#include "nats/nats_fixture.h"

namespace wakedb::testing {
namespace {

class Access : public StreamTest {
 protected:
  Access() {
    urls = {server.url()};
    add_tasks(1);
  }

  std::string file_with(const std::string& name, std::string_view text) const {
    write_file(directory / name, text);
    return directory / name;
  }

  /// Makes NAME.pem, which signs itself, and NAME.key.
  void make_certificate(const std::string& name, const std::string& host) const {
    const Finished made =
        run({"openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256",
             "-nodes", "-days", "2", "-subj", "/CN=" + name, "-addext", "subjectAltName=" + host,
             "-out", pem(name), "-keyout", key(name)});
    ASSERT_EQ(made.exit_code, 0) << made.err;
  }
  std::string pem(const std::string& name) const { return directory / (name + ".pem"); }
  std::string key(const std::string& name) const { return directory / (name + ".key"); }

  void start_with_tls(const std::string& name) {
    server.start(
        fmt::format(R"(tls {{ cert_file: "{}", key_file: "{}", ca_file: "{}", verify: true, )"
                    "timeout: 30 }}",
                    pem(name), key(name), pem("client")));
  }

  void replicate_with(Words options) const {
    options.insert(options.end(), {"--to", "1"});
    Words relaying = relay(options);
    relaying.emplace_back("--replicate");
    for (const Words& words : {relaying, follow(options)}) {
      const Finished result = run(words);
      EXPECT_EQ(result.exit_code, 0) << result.err;
    }
    EXPECT_EQ(digest_of(replica), digest_of(database));
  }

  NatsServer server;
};

TEST_F(Access, BadOptionsAreRefusedBeforeAnyConnection) {
  EXPECT_TRUE(failed_with(attempt({"relay", "--stream", "S"}), 2, {"--nats is missing"}));
  EXPECT_TRUE(failed_with(attempt({"follow", "--stream", "S"}), 2, {"--nats is missing"}));
  const std::string host = server.url().substr(7);
  const std::string port = std::to_string(server.port());
  for (const std::string& url : {"http://" + host, "nats://:" + port, "nats://u:s3cr3t-@:" + port,
                                 server.url() + "/path", server.url() + " "}) {
    EXPECT_TRUE(failed_with(attempt({"relay", "--nats", url, "--stream", "S"}), 2, {"HOST:PORT"}));
  }
  for (const char* name : {"a.b", "a b", "*", ">"}) {
    EXPECT_TRUE(
        failed_with(attempt({"relay", "--nats", server.url(), "--stream", name}), 2, {"--stream"}));
  }
  for (const char* prefix : {"a..b", "a.*", "a."}) {
    EXPECT_TRUE(failed_with(try_relay({"--subject-prefix", prefix}), 2, {"--subject-prefix"}));
  }
  EXPECT_TRUE(failed_with(try_relay({"--user", "ana"}), 2, {"--password-file"}));
  EXPECT_TRUE(failed_with(try_relay({"--tls-key", "key"}), 2, {"--tls-cert"}));
  EXPECT_TRUE(failed_with(try_relay({"--stream-replicas", "0"}), 2, {"1 to 5"}));
  EXPECT_TRUE(failed_with(try_relay({"--creds", directory / "none"}), 1, {"none"}));
  EXPECT_TRUE(failed_with(try_relay({"--tls-ca", directory / "none"}), 1, {"none"}));
  EXPECT_TRUE(failed_with(try_relay({"--token-file", file_with("token", "\n")}), 1, {"empty"}));
}

TEST_F(Access, PrefixChoosesTheSubjects) {
  server.start();
  replicate_with({"--subject-prefix", "eu.tasks"});
  EXPECT_EQ(messages().back().subject(), "eu.tasks.event.Task.web.web/1");
}

TEST_F(Access, TokenLogsIn) {
  server.start(R"(authorization { token: "s3cr3t-t", timeout: 30 })");
  EXPECT_TRUE(failed_with(try_relay(), 1, {"Authorization"}));
  replicate_with({"--token-file", file_with("token", "s3cr3t-t\n")});
}

TEST_F(Access, PasswordLogsInAndAMissingPermissionIsNamed) {
  server.start(R"(authorization { timeout: 30, users: [{user: ana, password: "s3cr3t-p"},
      {user: bo, password: "s3cr3t-p", permissions: {publish: {deny: ">"}}}] })");
  const std::string password = file_with("password", "s3cr3t-p\r\n");
  EXPECT_TRUE(
      failed_with(try_relay({"--user", "ana", "--password-file", file_with("w", "s3cr3t-w")}), 1,
                  {"Authorization"}));
  EXPECT_TRUE(
      failed_with(try_relay({"--user", "bo", "--password-file", password}), 1, {"Permissions"}));
  replicate_with({"--user", "ana", "--password-file", password});
}

TEST_F(Access, RecordsDoNotPassThroughTheInboxesOfOtherClients) {
  server.start(R"(authorization { timeout: 30, users: [{user: relay, password: "s3cr3t-p"},
      {user: events, password: "s3cr3t-p", permissions: {subscribe: "_INBOX.>"}},
      {user: records, password: "s3cr3t-p", permissions: {subscribe: "wakedb-records-inbox.>"}}] })");
  const auto as = [&](const std::string& user, Words words) {
    words.insert(words.end(), {"--user", user, "--password-file", file_with("p", "s3cr3t-p"),
                               "--subject-prefix", std::string(128, 'p'), "--timeout", "0"});
    return words;
  };
  relay_all(as("events", {}));
  relay_all(as("relay", {"--replicate", "--after", "0"}));
  for (const Words& words : {follow(as("records", {"--to", "1"})), promote(as("records", {}))}) {
    const Finished result = run(words);
    EXPECT_EQ(result.exit_code, 0) << result.err;
  }
  EXPECT_EQ(digest_of(replica), digest_of(database));
}

TEST_F(Access, AStalledHandshakeEndsAtTheTimeout) {
  ReservedPort port;
  urls = {"tls://" + port.address()};
  Process running(relay({"--timeout", "1"}));
  port.stall_a_handshake();
  const Finished result = running.wait();
  EXPECT_EQ(result.exit_code, 1);
  EXPECT_TRUE(contains(result.err, "gave up")) << result.err;
}

TEST_F(Access, AStalledHandshakeEndsAtASignal) {
  ReservedPort port;
  urls = {"tls://" + port.address()};
  Process running(follow());
  port.stall_a_handshake();
  running.signal(SIGTERM);
  EXPECT_EQ(running.wait().exit_code, 0);
}

TEST_F(Access, TlsChecksBothSides) {
  make_certificate("client", "DNS:client");
  make_certificate("server", "DNS:localhost");
  make_certificate("elsewhere", "DNS:elsewhere");
  const std::string by_name = fmt::format("tls://localhost:{}", server.port());
  urls = {by_name};
  const auto trusting = [&](const std::string& name) {
    return Words{"--tls-ca", pem(name), "--tls-cert", pem("client"), "--tls-key", key("client")};
  };
  server.start();
  EXPECT_TRUE(failed_with(try_relay(), 1, {"cannot connect"}));
  server.kill();
  start_with_tls("elsewhere");
  for (const std::string& url : {server.url(), by_name}) {
    urls = {url};
    EXPECT_TRUE(failed_with(try_relay(trusting("elsewhere")), 1, {"mismatch"}));
  }
  server.kill();
  start_with_tls("server");
  EXPECT_TRUE(failed_with(try_relay(trusting("elsewhere")), 1, {"cannot connect"}));
  EXPECT_TRUE(
      failed_with(try_relay({"--tls-ca", pem("server"), "--timeout", "0"}), 1, {"cannot connect"}));
  replicate_with(trusting("server"));
}

}  // namespace
}  // namespace wakedb::testing
