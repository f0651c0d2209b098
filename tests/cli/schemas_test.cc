#include <wakedb/database.h>

#include <regex>

#include "cli/cli_fixture.h"

namespace wakedb::testing {
namespace {

class ForeignSchemaCommands : public CliTest {
 protected:
  using CliTest::CliTest;

  /// Imports the row, and has flatc read its stored bytes. What flatc prints must import as the
  /// same.
  void expect_round_trip(const std::string& schema, const std::string& table,
                         const std::string& row) {
    write_file(directory / "rows.jsonl", row + "\n");
    output({"import", table, directory / "rows.jsonl"});
    EXPECT_EQ(output({"scan", table, "--reveal"}), row + "\n");
    {
      const Snapshot now = Database::open(database, {.read_only = true}).snapshot();
      write_file(directory / "row.bin", std::string(now.scan(table).begin()->bytes));
    }
    // flatc writes no JSON for a schema with these, which have no part in a row's bytes.
    const std::regex beyond_flatc(R"( = "\w+"|union Header.*|table Envelope.*|rpc_service.*)");
    write_file(directory / "plain.fbs",
               std::regex_replace(read_file(data_path(schema)), beyond_flatc, ""));
    const Finished flatc =
        run({WAKEDB_FLATC, "--json", "--strict-json", "--raw-binary", "-o", directory.path(), "-I",
             WAKEDB_BUILT_IN, directory / "plain.fbs", "--", directory / "row.bin"});
    ASSERT_EQ(flatc.exit_code, 0) << flatc.out << flatc.err;
    EXPECT_TRUE(contains(read_file(directory / "row.json"), "_type"));
    output({"import", table, directory / "row.json", "--replace"});
    EXPECT_EQ(Database::open(database, {.read_only = true}).revision(), 1U) << "nothing differs";
  }
};

class Monsters : public ForeignSchemaCommands {
 protected:
  Monsters() : ForeignSchemaCommands("schema/monster.fbs") {}

  void apply(const std::string& op, const std::string& rest) const {
    output({"apply", "-"}, R"({"ops":[{")" + op + R"(":"monsters",)" + rest + "}]}\n");
  }
  std::string for_people(const Words& words) const { return output(words, {}, {.terminal = true}); }
};

class Columns : public ForeignSchemaCommands {
 protected:
  Columns() : ForeignSchemaCommands("schema/columns.fbs") {}
};

TEST_F(Monsters, ARowGoesThroughImportScanAndFlatc) {
  expect_round_trip(
      "schema/monster.fbs", "monsters",
      R"({"spot":{"x":1.0,"y":2.5,"z":3.0},"mana":150,"name":"orc","hue":"Teal",)"
      R"("blades":[{"name":"axe","damage":5}],"gear_type":"Charm","gear":{"power":4,"word":"hush"},)"
      R"("pose":{"corners":[{"x":0.0,"y":0.0,"z":1.0},{"x":2.0,"y":0.0,"z":0.0}],)"
      R"("tint":["Amber","Teal","Violet"],"seed":[1,2,3,4]},"title":"stray","code":"7","born":12})");
}

TEST_F(Columns, ARowGoesThroughImportScanAndFlatc) {
  expect_round_trip(
      "schema/columns.fbs", "layouts",
      R"({"id":1,"columns":[{"name":"a","nullable":true,"type_type":"Text","type":{}},)"
      R"({"nullable":false,"type_type":"Repeated","type":{"item":{"nullable":false,)"
      R"("type_type":"Whole","type":{"bitWidth":8,"is_signed":true}}}}]})");
}

TEST_F(Monsters, EditsAndDiffsGoIntoAUnionAndKeepItsSecret) {
  apply("put", R"("row":{"name":"orc","gear_type":"Charm","gear":{"word":"hush"}})");
  apply("put", R"("row":{"name":"orc","gear":{"power":4},"gear_type":"Charm"})");
  apply("patch", R"("key":["orc"],"set":{"gear.power":5})");
  EXPECT_TRUE(contains(output({"get", "monsters", "orc", "--reveal"}),
                       R"("gear":{"power":5,"word":"hush"})"));
  apply("patch", R"("key":["orc"],"set":{"gear_type":"Blade","gear.name":"axe"})");
  const std::string log = for_people({"log"});
  EXPECT_TRUE(contains(log, "gear.power") && contains(log, "(secret)") && contains(log, "axe"))
      << log;
  EXPECT_FALSE(contains(log + output({"log"}), "hush"));
}

TEST_F(Monsters, ATimeIsTextForPeopleAndANumberInJson) {
  write_file(directory / "rows.csv",
             "name,born,gear_type,gear\norc,2026-12-22T17:00:00.5Z,Charm,{}\n");
  output({"import", "monsters", directory / "rows.csv"});
  EXPECT_TRUE(contains(output({"get", "monsters", "orc"}), R"("born":1797958800500)"));
  for (const Words& words : {Words{"get", "monsters", "orc"}, Words{"log"}}) {
    EXPECT_TRUE(contains(for_people(words), "2026-12-22T17:00:00.500Z"));
  }
}

class ChangingSchema : public CliTest {
 protected:
  Finished migrate(const std::string& table, Words options = {}) const {
    write_file(directory / "next.fbs",
               "include \"copies/level.fbs\";\n" + table +
                   R"(table Kept (stored: "kept", primary_key: "id") { id: int; })");
    options.insert(options.begin(),
                   {"migrate", "--schema", directory / "next.fbs", "-I", data_path("schema")});
    return attempt(options);
  }
};

TEST_F(ChangingSchema, ARenamedAndThenDroppedTableKeepsItsPast) {
  const std::string fields = R"(primary_key: "id") { id: int; level: copies.Level; })";
  const Finished refused = migrate(R"(table A (stored: "first", )" + fields);
  EXPECT_EQ(refused.exit_code, 1);
  EXPECT_TRUE(contains(refused.err, "--allow-drop"));
  ASSERT_EQ(migrate(R"(table A (stored: "first", )" + fields, {"--allow-drop"}).exit_code, 0);
  output({"apply", "-"}, R"({"ops":[{"put":"first","row":{"id":1}}]})");
  EXPECT_TRUE(
      contains(migrate(R"(table A (stored: "second", renamed_from: "first", )" + fields).out,
               "table first is renamed to second"));
  EXPECT_TRUE(contains(output({"diff", "1", "3", "--table", "first"}), R"("table":"second")"));
  EXPECT_TRUE(contains(migrate("", {"--allow-drop", "--dry-run"}).out, "table second is dropped"));
  ASSERT_EQ(migrate("", {"--allow-drop"}).exit_code, 0);

  EXPECT_TRUE(failed_with(attempt({"scan", "second"}), 1, {"was dropped"}));
  EXPECT_TRUE(failed_with(attempt({"diff", "1", "4", "--table", "second"}), 1, {"was dropped"}));
  EXPECT_EQ(output({"get", "second", "1", "--at", "2"}), "{\"id\":1,\"level\":\"Low\"}\n");
  EXPECT_EQ(lines_of(output({"history", "second", "1"})).size(), 1U);
  EXPECT_EQ(lines_of(output({"log", "--table", "second"})).size(), 1U);
  output({"forget", "second", "1", "--actor", "ana", "--reason", "asked"});
  EXPECT_EQ(attempt({"get", "second", "1", "--at", "2"}).exit_code, 1);
  output({"verify"});
}

}  // namespace
}  // namespace wakedb::testing
