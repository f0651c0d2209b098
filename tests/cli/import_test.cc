// What `wakedb import` does with the rows that it has read: checks, updates and secrets.

#include <fmt/format.h>
#include <wakedb/json.h>
#include <wakedb/limits.h>

#include <csignal>
#include <filesystem>

#include "cli/import_fixture.h"
#include "schema/row_samples.h"
#include "support/seed.h"

namespace wakedb::testing {
namespace {

// Enough rows for several transactions, with codes shifted round by `shift`.
constexpr int many = 3000;
std::string many_rows(int shift) {
  std::string text = "id,code,name\n";
  for (int id = 0; id < many; ++id) {
    text += fmt::format("{},c{},{}\n", id, id % 100 == 0 ? (id + (shift * 100)) % many : id,
                        std::string(4000, static_cast<char>('a' + shift)));
  }
  return text;
}

TEST_F(Import, KeepsWhatTheFileDoesNotMentionAndClearsWhatIsEmpty) {
  const std::string whole = first_row(
      R"({"id":1,"name":"bolt","price":2,"at":{"x":1,"y":2},"doc":{"a":1},"part":{"name":"p"}})");
  EXPECT_EQ(first_row("id,price\n1,3\n"), replaced(whole, R"("price":2.0)", R"("price":3.0)"));
  EXPECT_EQ(first_row(R"({"id":1,"price":2})"), whole);
  EXPECT_TRUE(contains(first_row("id,at.x\n1,5\n"), R"("at":{"x":5.0,"y":2.0})"));
  EXPECT_TRUE(contains(first_row(R"({"id":1,"at":{"y":6},"doc":{"b":2}})"),
                       R"("at":{"x":5.0,"y":6.0},"doc":{"b":2})"));
  const std::string bare = R"({"id":1,"price":0.0,"in_stock":false,"size":"Small"})"
                           "\n";
  EXPECT_EQ(first_row("id,name,price,at.x,at.y,doc,part.name\n1,,,,,,\n"), bare);
  first_row(whole);
  EXPECT_EQ(first_row(R"({"id":1,"name":null,"price":null,"at":null,"doc":null,"part":null})"),
            bare);
  first_row(whole);
  EXPECT_EQ(first_row("id\n1\n", {"--replace"}), bare);
}

TEST_F(Import, KeptFieldsCountForUniqueIndexes) {
  first_row("id,code\n1,a\n");
  expect_refused("id,name,aliases\n1,x,\"[\"\"y\"\"]\"\n2,x,\"[\"\"y\"\"]\"\n", {"by_alias"});
  expect_refused("{\"id\":1,\"name\":\"x\"}\n{\"id\":2,\"code\":\"a\"}", {"line 2", "by_code"});
}

TEST_F(Import, ADryRunCountsAndChecksButWritesNothing) {
  first_row("id,name\n1,a\n2,b\n");
  const std::string log = output({"log"});
  EXPECT_EQ(load("id,name\n1,a\n2,c\n3,d\n", {"--dry-run"}).out,
            R"({"revision":1,"rows":3,"inserted":1,"updated":1,"unchanged":1,"secrets_kept":0,)"
            R"("secrets_cleared":0,"transactions":0,"dry_run":true})"
            "\n");
  expect_refused("id\n7\n7\n", {"line 3", "repeated"}, {"--dry-run"});
  EXPECT_EQ(output({"log"}), log);
}

TEST_F(Import, ARowOverTheLimitIsRefusedWithItsLine) {
  const std::string text(limits::row_bytes + 1, 'a');
  const std::string limit = std::to_string(limits::row_bytes);
  expect_refused("id,token\n1,a\n2," + text, {"line 3", limit});
  expect_refused("{\"id\":1}\n{\"id\":2,\"token\":\"" + text + "\"}", {"line 2", limit});
}

TEST_F(Import, EveryRowIsCheckedBeforeAnyIsWritten) {
  first_row("id,code,aliases\n1,a,\"[\"\"x\"\"]\"\n");
  expect_refused("id\n5\n6\n05\n", {"line 4", "[5]", "line 2"});
  expect_refused("id,code\n5,b\n6,b\n", {"line 3", "by_code", "line 2"});
  expect_refused("id,code\n5,b\n6,a\n", {"line 3", "by_code", "[1]"});
  expect_refused(R"({"id":2,"aliases":["w","x"]})", {"line 1", "by_alias", "[1]"});
  expect_refused("id,name\n5,b\n6," + std::string(5000, 'x'), {"line 3", "limit"});
  expect_refused(many_rows(0) + "9999,c7,late\n", {"line 3002", "line 9"});
}

TEST_F(Import, UniqueValuesMayMoveBetweenRowsOfALargeFile) {
  EXPECT_TRUE(contains(load(many_rows(0)).out, R"("transactions":2)"));
  const Finished moved = load(many_rows(1));
  EXPECT_TRUE(contains(moved.out, R"("rows":3000,"inserted":0,"updated":3000,)")) << moved.err;
  EXPECT_TRUE(contains(row(2900), R"("code":"c0")"));
  const Words history = lines_of(output({"history", "items", "2900"}));
  ASSERT_EQ(history.size(), 2);
  EXPECT_TRUE(contains(history[1], R"("op":"update")"));
}

TEST_F(Import, AFailureHalfWaySaysWhatWasWritten) {
  std::string text = "id,name\n";
  constexpr int count = 12000;
  for (int id = 0; id < count; ++id) text += fmt::format("{},{}\n", id, std::string(4000, 'n'));
  Process import(command({"import", "items", "-"}));
  Process log(command({"log", "--follow", "--to", "1"}));
  import.write(text);
  import.close_input();
  log.wait();
  import.signal(SIGTERM);
  const Finished result = import.wait();
  // It may finish before the signal comes.
  const std::size_t stored = lines_of(rows()).size();
  if (stored == count) return;
  EXPECT_TRUE(failed_with(result, 1,
                          {fmt::format("{} of {} rows were written", stored, count),
                           fmt::format("through line {};", stored + 1)}));
}

TEST_F(Import, AScanWithoutSecretsDoesNotWipeThem) {
  const std::string whole = first_row(R"({"id":1,"token":"s3cr3t-a","part":{"key":"s3cr3t-b"},)"
                                      R"("parts":[{"name":"p","key":"s3cr3t-c"}]})");
  const std::string visible = output({"scan", "items"});
  const Finished kept = load(visible);
  EXPECT_TRUE(contains(kept.out, R"("unchanged":1,"secrets_kept":1)")) << kept.err;
  EXPECT_TRUE(contains(kept.err, "--clear-secrets"));
  EXPECT_EQ(row(1), whole);
  expect_refused(replaced(visible, "\"p\"", "\"q\""), {"line 1", "parts", "--reveal"});
  EXPECT_TRUE(contains(first_row("id,name\n1,new\n"), "s3cr3t-a"));
  EXPECT_FALSE(contains(first_row("id,token\n1,\n"), "token"));
  EXPECT_EQ(first_row(whole, {"--replace"}), whole);
  EXPECT_EQ(first_row(visible, {"--replace"}), whole);
  EXPECT_FALSE(contains(first_row(R"({"id":1,"token":null})"), "token"));
  first_row(whole);
  EXPECT_EQ(first_row(visible, {"--clear-secrets"}), visible);
}

TEST_F(Import, SaysHowManyRowsLoseSecrets) {
  const std::string whole = R"({"id":1,"token":"a","part":{"key":"b"},"parts":[{"key":"c"}]})";
  const std::vector<std::pair<std::string, Words>> clearings{
      {"id,token\n1,\n", {}},
      {"id,part.key\n1,\n", {}},
      {R"({"id":1,"parts":[]})", {}},
      {R"({"id":1,"parts":[{}]})", {"--replace"}},
      {"id\n1\n", {"--clear-secrets"}}};
  for (auto [text, options] : clearings) {
    first_row(whole);
    options.emplace_back("--dry-run");
    const Finished forecast = load(text, options);
    EXPECT_TRUE(contains(forecast.out, R"("secrets_cleared":1,)")) << text;
    EXPECT_TRUE(contains(forecast.err, "1 row would lose stored secrets")) << forecast.err;
    options.pop_back();
    const Finished result = load(text, options);
    EXPECT_TRUE(contains(result.out, R"("secrets_cleared":1,)")) << text;
    EXPECT_TRUE(contains(result.err, "1 row lost stored secrets")) << result.err;
  }
  first_row(whole);
  EXPECT_TRUE(contains(load("id,name,token\n1,x,other\n").out, R"("secrets_cleared":0,)"));
}

TEST_F(Import, LeavesNoFileBehind) {
  const auto entries = [&] {
    return std::distance(std::filesystem::directory_iterator(database), {});
  };
  first_row("id\n1\n");
  const auto before = entries();
  Process import(command({"import", "items", "-"}));
  import.write(many_rows(0));
  EXPECT_EQ(entries(), before);
}

TEST_F(Import, AScanWithSecretsRoundTripsEveryKindOfField) {
  write_file(directory / "things.fbs", Schema::of(things()).text());
  std::mt19937_64 random(seed());
  std::string puts;
  for (int round = 0; round < 300; ++round) {
    // Keys repeat, and a put alone would keep the secrets of the row before.
    const RowBuffer row = row_from_json(things(), random_thing(random));
    puts += fmt::format(R"({{"ops":[{{"delete":"things","key":{}}},{{"put":"things","row":{}}}]}})",
                        key_to_json(row.row()), to_json(row.row(), Hide::nothing)) +
            "\n";
  }
  database = directory / "first";
  output({"init", "--schema", directory / "things.fbs"});
  output({"apply", "-"}, puts);
  const std::string scanned = output({"scan", "things", "--reveal"});
  EXPECT_TRUE(contains(output({"import", "things", "-"}, scanned), R"("transactions":0)"));
  EXPECT_TRUE(contains(attempt({"import", "things", "-"}, output({"scan", "things"})).out,
                       R"("transactions":0)"));

  database = directory / "second";
  output({"init", "--schema", directory / "things.fbs"});
  output({"import", "things", "-"}, scanned);
  EXPECT_EQ(output({"scan", "things", "--reveal"}), scanned);
}

using ImportWithTypes = CliTest;

TEST_F(ImportWithTypes, NeedsADeclaredTypeAndLogsWhoAndWhy) {
  const std::string text = "project,id\nweb,7\n";
  EXPECT_TRUE(failed_with(attempt({"import", "tasks", "-"}, text), 1, {"--type", "AddTask"}));
  EXPECT_TRUE(failed_with(attempt({"import", "tasks", "-", "--type", "AddTsk"}), 1, {"AddTask"}));
  output({"import", "tasks", "-", "--type", "AddTask", "--actor", "ana", "--reason", "move"}, text);
  EXPECT_TRUE(contains(output({"log"}), R"("type":"AddTask","actor":"ana","reason":"move")"));
}

}  // namespace
}  // namespace wakedb::testing
