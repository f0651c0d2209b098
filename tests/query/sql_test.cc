#include <csignal>
#include <filesystem>

#include "query/fixture.h"
#include "query/sql_rows.h"
#include "support/errors.h"

namespace wakedb::testing {
namespace {

class Sql : public DevicesTest {
 protected:
  Words ask(std::string_view query, Hide hide = Hide::secrets) const {
    return rows_of(sql::Connection(db, hide), query);
  }
  /// How many steps SQLite took, which grows with the rows that it was given.
  int work_for(std::string_view query) const {
    const sql::Connection connection(db, Hide::secrets);
    sql::Statement statement = connection.prepare(query).value();
    EXPECT_TRUE(statement.step()) << query;
    while (statement.step()) continue;
    return sqlite3_stmt_status(statement.handle(), SQLITE_STMTSTATUS_VM_STEP, 0);
  }
};

TEST_F(Sql, SecretsAreHiddenInResultsConditionsAndOrder) {
  set("ana", 1, R"("pin":4711,"limits":{"cpu":1,"key":"hunter2"})");
  set("ana", 2, R"("pin":3)");
  const std::string_view query =
      "SELECT id FROM devices WHERE pin = 4711; SELECT id FROM devices(1) WHERE limits LIKE "
      "'%hunter%';"
      "SELECT revision FROM wakedb_changes WHERE after LIKE '%4711%' OR after LIKE '%hunter%'";
  EXPECT_EQ(ask(query), Words{});
  EXPECT_EQ(ask(query, Hide::nothing), (Words{"1", "1", "1"}));
  EXPECT_EQ(ask("SELECT id, pin FROM devices ORDER BY pin"), (Words{"1|NULL", "2|NULL"}));
}

TEST_F(Sql, ConditionsOnKeysIndexesAndTheLogDoNotReadTheRest) {
  for (int id = 0; id < 300; ++id)
    set("ana", id, fmt::format(R"("version":{0},"serial":"s{0}")", id));
  const std::string time = wakedb::to_string(db.snapshot_at(200).time());
  for (const std::string& query :
       Words{"SELECT * FROM devices WHERE region = 'eu' AND id = 7",
             "SELECT * FROM devices(250) WHERE serial = 's9'",
             "SELECT * FROM devices WHERE version BETWEEN 5 AND 7",
             "SELECT * FROM devices WHERE serial IN ('s1', 's2')",
             "SELECT * FROM devices WHERE region = 'eu' ORDER BY id DESC LIMIT 1",
             "SELECT * FROM wakedb_transactions WHERE revision BETWEEN 100 AND 102",
             "SELECT * FROM wakedb_transactions ORDER BY revision DESC LIMIT 1",
             "SELECT * FROM wakedb_changes WHERE time = '" + time + "'",
             R"(SELECT 1 FROM wakedb_changes WHERE table_name = 'devices' AND key = '["eu",7]')"}) {
    EXPECT_LT(work_for(query), 200) << query;
  }
  EXPECT_GT(work_for("SELECT * FROM devices WHERE version + 0 = 5"), 900);
}

TEST_F(Sql, AStatementSeesOneRevisionWhileOthersWrite) {
  set("ana", 1, "");
  const sql::Connection connection(db, Hide::secrets);
  std::string_view query =
      "SELECT count(*) FROM devices UNION ALL SELECT count(*) FROM devices('now') "
      "UNION ALL SELECT (SELECT max(revision) FROM wakedb_changes)";
  sql::Statement statement = connection.prepare(query).value();
  for (int id = 2; statement.step(); ++id) {
    EXPECT_EQ(sqlite3_column_int(statement.handle(), 0), 1);
    set("bo", id, "");
  }
  EXPECT_EQ(rows_of(connection, "SELECT count(*) FROM devices"), Words{"4"});
}

TEST_F(Sql, TheRevisionMayComeFromAnotherTable) {
  set("ana", 1, R"("version":1)");
  set("ana", 1, R"("version":2)");
  EXPECT_EQ(ask("SELECT revision, version FROM devices(revision), wakedb_transactions ORDER BY 1"),
            (Words{"1|1", "2|2"}));
}

TEST_F(Sql, TimesAreFoundOnEitherSideOfAClockThatWasSetBack) {
  db.close();
  ManualClock clock;
  db = Database::open(database, {.clock = &clock});
  for (const int hours : {10, 1, -5, 1, 5}) {
    clock.skew(std::chrono::hours(hours));
    set("ana", 1, fmt::format(R"("big":{})", db.revision() + 1));
  }
  for (const std::string& time : ask("SELECT time FROM wakedb_transactions")) {
    for (const char* op : {"<=", ">=", "="}) {
      const std::string query =
          fmt::format("SELECT revision FROM wakedb_transactions WHERE {{}}time {} {}", op, time);
      EXPECT_EQ(ask(fmt::format(fmt::runtime(query), "")),
                ask(fmt::format(fmt::runtime(query), "+")));
    }
  }
  db.close();
}

TEST_F(Sql, WhatSqliteWouldGetWrongIsRefused) {
  set("ana", 1, R"("big":18446744073709551615)");
  EXPECT_TRUE(throws(invalid, {"single quotes"},
                     [&] { ask("SELECT 1 FROM devices WHERE big = 18446744073709551615"); }));
  EXPECT_TRUE(
      throws(invalid, {"quotes out"}, [&] { ask("SELECT 1 FROM devices WHERE big = '4'"); }));
  EXPECT_TRUE(throws(invalid, {"wakedb_time", "'ms'"},
                     [&] { ask("SELECT 1 FROM devices WHERE seen > '2026-10-01' OR id = 2"); }));
  EXPECT_TRUE(throws(invalid, {"not a time"},
                     [&] { ask("SELECT 1 FROM wakedb_changes WHERE time > 'tuesday'"); }));
  EXPECT_TRUE(throws(invalid, {"CAST"}, [&] {
    ask("SELECT 1 FROM devices WHERE serial IN (SELECT id FROM devices)");
  }));
  EXPECT_TRUE(throws(invalid, {"no revision 9"}, [&] { ask("SELECT 1 FROM devices(9)"); }));
  EXPECT_TRUE(throws(invalid, {"no such column"},
                     [&] { ask(R"(SELECT 1 FROM devices WHERE "verison" = 1)"); }));
}

TEST_F(Sql, TextAmongNumbersIsRightOrRefusedAlsoInARowValue) {
  set("ana", 3, R"("serial":"03")");
  const sql::Connection connection(db, Hide::secrets);
  const auto ask = [&](const std::string& text) { return rows_of(connection, text); };
  const std::string where = "SELECT id FROM devices WHERE ";
  ask("CREATE TEMP TABLE pairs(a INTEGER, b INTEGER, UNIQUE (a, b))");
  ask("INSERT INTO pairs VALUES (3, 3)");
  ask("CREATE TEMP VIEW found AS " + where + "(serial, id) IN (SELECT a, b FROM pairs)");
  for (const std::string& query :
       {where + "(serial, id) /* both */ IN (SELECT id, id FROM devices)",
        where + "(serial, version) IN pairs", where + "(region, id) IN pairs",
        std::string("SELECT * FROM found")}) {
    EXPECT_TRUE(throws(invalid, {"CAST"}, [&] { ask(query); })) << query;
  }
  EXPECT_EQ(ask(where + "(CAST(serial AS INTEGER), id) IN pairs"), Words{"3"});
  EXPECT_EQ(ask(where + "(serial, id) IN (SELECT serial, id FROM devices)"), Words{"3"});
  EXPECT_EQ(ask(where + "serial = 3 AND id IN (SELECT a FROM pairs)"), Words{});
  EXPECT_EQ(ask("SELECT id FROM pairs CROSS JOIN devices ON a = serial WHERE abs(b) IN (3, 4)"),
            Words{"3"});
}

TEST_F(Sql, ATimeFieldIsComparedWithAnyTime) {
  set("ana", 1, R"("seen":"2h ago")");
  set("ana", 2, R"("seen":"1970-01-01T00:00:01Z")");
  EXPECT_EQ(ask("SELECT id FROM devices WHERE seen BETWEEN wakedb_time('1d ago', 'ms') AND "
                "wakedb_time('now', 'ms')"),
            Words{"1"});
  EXPECT_EQ(ask("SELECT wakedb_time('1970-01-01 00:01 UTC', 's')"), Words{"60"});
}

TEST_F(Sql, AKeyInTheLogIsTheArrayOfItsColumnsWhateverTheyHold) {
  const Database other =
      Database::create(directory / "other", Schema::parse(R"(include "wakedb.fbs";
      table T (stored: "t", primary_key: "a,b") { a: ulong; b: bool; })"));
  const Schema keys = other.schema();
  const RowBuffer row = row_from_json(keys.table("t"), R"({"a":18446744073709551614,"b":true})");
  other.write({}, [&](WriteTxn& txn) { txn.put(row.row()); });
  EXPECT_EQ(rows_of(sql::Connection(other, Hide::secrets),
                    "SELECT revision FROM t CROSS JOIN wakedb_changes ON table_name = 't' AND key "
                    "= json_array(a, b)"),
            Words{"1"});
}

TEST_F(Sql, AllColumnsImportBackAndLeaveSecretsAlone) {
  set("ana", 1, R"("pin":4711,"extra":"=x","limits":{"key":"k"})");
  set("ana", 2, R"("extra":"")");
  db.close();
  const Finished imported =
      attempt({"import", "devices", "-"}, output({"sql", "SELECT * FROM devices", "--csv"}));
  EXPECT_TRUE(contains(imported.out, R"("unchanged":2)")) << imported.out << imported.err;
}

TEST_F(Sql, NothingCanBeWritten) {
  set("ana", 1, "");
  const std::string file = directory / "other.db";
  for (const std::string& statement :
       Words{"DELETE FROM devices", "UPDATE devices SET id = 2", "DROP TABLE devices",
             "INSERT INTO notes VALUES('a')", "ATTACH '" + file + "' AS other",
             "VACUUM INTO '" + file + "'"}) {
    EXPECT_TRUE(failed_with(attempt({"sql", statement}), 1, {})) << statement;
  }
  EXPECT_EQ(db.revision(), 1U);
  EXPECT_FALSE(std::filesystem::exists(file));
}

TEST_F(Sql, TheCommandPrintsValuesExactly) {
  set("ana", 1,
      R"("big":18446744073709551615,"load":0.1,"blob":"AP8=","limits":{"cpu":2},"state":"Down")");
  EXPECT_EQ(output({"sql", "SELECT big, load, blob, limits, state, serial, id, id FROM devices"}),
            R"({"big":18446744073709551615,"load":0.1,"blob":"AP8=","limits":{"cpu":2,"memory":0},)"
            R"("state":"Down","serial":null,"id":1,"id:1":1})"
            "\n");
  EXPECT_EQ(output({"sql", "SELECT '=1' AS a, -1, NULL AS c", "--csv"}),
            "\"a\",\"'-1\",c\n\"'=1\",-1,\n");
}

TEST_F(Sql, StatementsFromStandardInputStopAtTheFirstMistake) {
  const Finished result =
      attempt({"sql"}, "SELECT 'a;' AS x;\n\nSELECT\n2 AS x;\nSELECT nope;\nSELECT 3;");
  EXPECT_EQ(result.out, "{\"x\":\"a;\"}\n{\"x\":2}\n");
  EXPECT_TRUE(failed_with(result, 1, {"line 5", "nope"}));
  EXPECT_EQ(output({"sql"}, "-- old line ends\rSELECT 1 AS x;\r"), "{\"x\":1}\n");
}

TEST_F(Sql, ATrimmedPastExitsWithFour) {
  set("ana", 1, "");
  set("ana", 2, "");
  db.trim(2);
  EXPECT_TRUE(failed_with(attempt({"sql", "SELECT * FROM devices(1)"}), 4, {"trimmed"}));
}

TEST_F(Sql, CtrlCStopsAnEndlessQuery) {
  Process program(command({"sql"}));
  program.write(
      "SELECT 1;\nWITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT max(i) "
      "FROM n;\n");
  ASSERT_TRUE(program.read_line());
  program.signal(SIGINT);
  EXPECT_EQ(program.wait().exit_code, 128 + SIGINT);
}

TEST_F(Sql, TodaysNamesReachAcrossARenameAndAnOpenConnectionIsRefused) {
  set("ana", 1, R"("serial":"s1")");
  const sql::Connection stale(db, Hide::secrets);
  std::string text(schema.text());
  text.replace(text.find("serial: string"), 14, R"(label: string (renamed_from: "serial"))");
  text.replace(text.find("=serial"), 7, "=label");
  db.migrate(Schema::parse(text));
  EXPECT_EQ(ask("SELECT label FROM devices(1) WHERE label = 's1'; SELECT after ->> 'label' FROM "
                "wakedb_changes"),
            (Words{"'s1'", "'s1'"}));
  EXPECT_TRUE(
      throws(invalid, {"schema has changed"}, [&] { rows_of(stale, "SELECT * FROM devices"); }));
}

}  // namespace
}  // namespace wakedb::testing
