#include <filesystem>

#include "cli/cli_fixture.h"

namespace wakedb::testing {
namespace {

using Usage = CliTest;

TEST_F(Usage, EveryCommandHasHelpWithAnExample) {
  Words names;
  for (const std::string& line : lines_of(run(wakedb_with({"--help"})).out)) {
    if (line.starts_with("  ")) names.push_back(line.substr(2, line.find(' ', 2) - 2));
  }
  EXPECT_GE(names.size(), 8U);
  for (const std::string& name : names) {
    const Finished help = run(wakedb_with({name, "--help"}));
    EXPECT_EQ(help.exit_code, 0);
    EXPECT_TRUE(help.out.starts_with("Usage: wakedb " + name)) << help.out;
    const std::size_t example = help.out.find("\nExample");
    EXPECT_NE(help.out.find("wakedb " + name, example), std::string::npos) << help.out;
    EXPECT_EQ(run(wakedb_with({"help", name})).out, help.out);
  }
}

TEST_F(Usage, WrongUsageExitsWithTwo) {
  EXPECT_EQ(run(wakedb_with({})).exit_code, 2);
  EXPECT_TRUE(failed_with(run(wakedb_with({"scna"})), 2, {"unknown command", "scna"}));
  EXPECT_TRUE(failed_with(attempt({"init"}), 2, {"--schema is missing"}));
  EXPECT_TRUE(failed_with(attempt({"scan"}), 2, {"TABLE is missing", "wakedb scan --help"}));
  EXPECT_TRUE(failed_with(attempt({"scan", "tasks", "web"}), 2, {"unexpected", "web"}));
  EXPECT_TRUE(failed_with(attempt({"scan", "tasks", "--limt", "1"}), 2, {"--limt"}));
  EXPECT_TRUE(failed_with(attempt({"scan", "tasks", "--limit"}), 2, {"--limit"}));
  EXPECT_TRUE(failed_with(attempt({"scan", "tasks", "--limit", "-1"}), 2, {"whole number"}));
  EXPECT_TRUE(failed_with(attempt({"scan", "tasks", "--to", "a", "--to", "b"}), 2, {"once"}));
  EXPECT_TRUE(failed_with(attempt({"get", "projects", "-x"}), 2, {"put -- before"}));
}

TEST_F(Usage, OnlyInitCreatesADatabase) {
  const TempDirectory empty;
  for (const std::string& path : {empty.path(), empty / "missing"}) {
    database = path;
    for (const Words& words :
         std::vector<Words>{{"schema"},
                            {"apply", "-"},
                            {"get", "tasks", "a"},
                            {"scan", "tasks"},
                            {"log"},
                            {"events"},
                            {"events", "--consumer", "c"},
                            {"consumers"},
                            {"consumers", "--drop", "c"},
                            {"wait", "c"},
                            {"trim", "--through", "0"},
                            {"retention", "--clear"},
                            {"pack"},
                            {"forget", "tasks", "a", "--actor", "a", "--reason", "r"},
                            {"stats"}}) {
      EXPECT_TRUE(failed_with(attempt(words), 1, {path})) << words[0];
    }
  }
  EXPECT_TRUE(std::filesystem::is_empty(empty.path()));
}

TEST_F(Usage, InitRefusesAnExistingDatabaseAndABadSchema) {
  output({"apply", "-"}, transaction(put_task(1)));
  EXPECT_TRUE(
      failed_with(attempt({"init", "--schema", data_path("cli/tasks.fbs")}), 1, {database}));
  EXPECT_NE(output({"scan", "tasks"}), "");

  database = directory / "other";
  const std::string schema =
      R"(include "wakedb.fbs"; table T (stored: "t", primary_key: "nope") { id: int; })";
  EXPECT_TRUE(failed_with(attempt({"init", "--schema", "-"}, schema), 1, {"nope"}));
  EXPECT_TRUE(failed_with(attempt({"init", "--schema", directory / "no.fbs"}), 1, {"no.fbs"}));
  EXPECT_FALSE(std::filesystem::exists(database));
}

TEST_F(Usage, AClashOfUniqueSecretsDoesNotShowThem) {
  database = directory / "other";
  output({"init", "--schema", "-"}, R"(include "wakedb.fbs";
      table T (stored: "t", primary_key: "id", unique: "by_token=token") {
        id: int; token: string (secret);
      })");
  const std::string clash = R"({"ops":[{"put":"t","row":{"id":1,"token":"s3cr3t-1"}},
                                       {"put":"t","row":{"id":2,"token":"s3cr3t-1"}}]})";
  EXPECT_TRUE(failed_with(attempt({"apply", "-"}, clash), 1, {"by_token"}));
}

TEST_F(Usage, ADigestMayHaveItsNumbersQuotedOrWithAPoint) {
  output({"apply", "-"}, transaction(put_task(1)));
  const std::string line = output({"digest"});
  const std::string hash = line.substr(line.find(R"("sha256")"));
  const std::string kept = R"({"after":"0","to":"1",)" + hash + R"({"after":0.0,"to":1.0,)" + hash;
  EXPECT_TRUE(contains(output({"verify", "--digest", "-"}, kept), R"("digests":2)"));
  EXPECT_TRUE(failed_with(attempt({"verify", "--digest", "-"}, R"({"after":0,"to":1.5,)" + hash), 1,
                          {"line 1"}));
}

TEST_F(Usage, AnUnreadableInputIsNamed) {
  for (const std::string& path : {directory / "missing.jsonl", directory.path()}) {
    EXPECT_TRUE(failed_with(attempt({"apply", path}), 1, {"cannot read " + path}));
  }
}

}  // namespace
}  // namespace wakedb::testing
