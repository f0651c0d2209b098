#include <fmt/format.h>

#include "serve/serve_fixture.h"

namespace wakedb::testing {
namespace {

// The field `hint` becomes secret only after the server has started and answered.
class Secrets : public ServeTest {
 protected:
  Secrets() : ServeTest("serve/vault.fbs") {
    put("ana", 1);
    put("ana", 2);
    put("bo", 3);
    apply(R"({"ops":[{"delete":"accounts","key":["bo"]}]})");
    output({"events", "--consumer", "audit"});
    start();
    EXPECT_TRUE(contains(body("/v1/tables/accounts/rows?at=1&index=by_hint"), "s3cr3t-hint"));

    std::string schema = read_file(data_path("serve/vault.fbs"));
    schema.insert(schema.rfind(';'), " (secret)");
    write_file(directory / "next.fbs", schema);
    output({"migrate", "--schema", directory / "next.fbs"});
  }

  void put(std::string_view name, int version) const {
    apply(fmt::format(
        R"({{"ops":[{{"put":"accounts","row":{{"name":"{0}","token":"s3cr3t-{1}",)"
        R"("main":{{"user":"u{1}","password":"s3cr3t-{1}"}},"others":[{{"password":"s3cr3t-{1}"}}],)"
        R"("recovery":{{"user":"s3cr3t-{1}"}},"hint":"s3cr3t-hint{1}"}}}}]}})",
        name, version));
  }
};

TEST_F(Secrets, NoRouteShowsThem) {
  ASSERT_TRUE(contains(output({"log", "--reveal"}), "s3cr3t-"));
  Words targets{"/v1/schema", "/v1/consumers", "/metrics", "/v1/log?diff", "/v1/log?reverse"};
  for (const std::string revision : {"1", "2", "3", "4", "5"}) {
    targets.insert(targets.end(),
                   {"/v1/log/" + revision + "?diff", "/v1/tables/accounts/rows?at=" + revision,
                    "/v1/tables/accounts/row?key=ana&at=" + revision});
  }
  for (const std::string name : {"ana", "bo"}) {
    targets.push_back("/v1/tables/accounts/history?diff&key=" + name);
  }
  for (const std::string format : {"format=csv", "format=json"}) {
    for (const char* start : {"log?", "log/2?", "tables/accounts/rows?",
                              "tables/accounts/rows?at=2&", "tables/accounts/history?key=ana&"}) {
      targets.push_back(fmt::format("/v1/{}{}", start, format));
    }
  }
  for (const std::string& target : targets) {
    EXPECT_FALSE(contains(body(target), "s3cr3t")) << target;
  }

  StreamClient client(url, "");
  for (int frame = 0; frame < 4; ++frame) EXPECT_FALSE(contains(client.frame().value(), "s3cr3t"));
}

TEST_F(Secrets, ADiffTellsOnlyThatOneChanged) {
  EXPECT_EQ(members(all_pages("/v1/log/2?diff", "changes"), "diff"),
            Words{R"([{"path":"token","secret":true},)"
                  R"({"path":"main.user","before":"u1","after":"u2"},)"
                  R"({"path":"main.password","secret":true},)"
                  R"({"path":"others[0].password","secret":true},)"
                  R"({"path":"recovery","secret":true},{"path":"hint","secret":true}])"});
}

TEST_F(Secrets, AFilterCannotTellWhichPartOfOneChanged) {
  for (const std::string target : {"/v1/log?after=1", "/v1/tables/accounts/history?key=ana"}) {
    EXPECT_EQ(get(target + "&field=recovery&field=main.password").status, 200);
    EXPECT_TRUE(refused(get(target + "&field=recovery.user"), 403, "recovery.user")) << target;
  }
}

TEST_F(Secrets, AnIndexOfOneCannotBeUsedToGuessIt) {
  for (const char* index : {"by_token", "by_password", "by_hint"}) {
    for (const char* at : {"0", "2", "now"}) {
      const std::string target = fmt::format("/v1/tables/accounts/rows?index={}&at={}", index, at);
      const Answer right = get(target + "&prefix=s3cr3t-");
      EXPECT_TRUE(refused(right, 403, index)) << target;
      EXPECT_TRUE(refused(get(target + "&format=csv"), 403, index)) << target;
      EXPECT_EQ(right.body, get(target + "&prefix=wrong").body);
    }
  }
}

TEST_F(Secrets, ALaterIndexCannotBeUsedOnRowsFromWhenItsFieldWasSecret) {
  std::string schema = read_file(directory / "next.fbs");
  schema.replace(schema.find("by_token"), 8, "by_plain");
  schema.erase(schema.find(" (secret)", schema.find("token: string")), 9);
  write_file(directory / "next.fbs", schema);
  output({"migrate", "--schema", directory / "next.fbs"});
  EXPECT_EQ(get("/v1/tables/accounts/rows?index=by_plain").status, 200);
  EXPECT_TRUE(refused(get("/v1/tables/accounts/rows?index=by_plain&at=1"), 403, "by_plain"));
}

TEST_F(Secrets, NoErrorShowsThem) {
  for (const std::string query :
       {"rows?reveal", "row?key=ana&reveal=true", "row?key=bo", "row?key=ana&key=1",
        "rows?eq=ana&eq=x", "rows?index=token", "history?key=ana&reveal"}) {
    const Answer answer = get("/v1/tables/accounts/" + query);
    EXPECT_GE(answer.status, 400) << query;
    EXPECT_FALSE(contains(answer.body, "s3cr3t")) << query;
  }
}

}  // namespace
}  // namespace wakedb::testing
