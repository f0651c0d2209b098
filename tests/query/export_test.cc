#include "query/fixture.h"

namespace wakedb::testing {
namespace {

class Export : public DevicesTest {
 protected:
  void expect_to_import_back(const std::string& table) const {
    const std::string copy = directory / table;
    Database::create(copy, schema);
    const std::string csv = output({"scan", table, "--csv", "--reveal"});
    const Finished imported = run(wakedb_with({"import", copy, table, "-"}), csv);
    EXPECT_EQ(imported.exit_code, 0) << imported.err << csv;
    EXPECT_EQ(run(wakedb_with({"scan", copy, table, "--reveal"})).out,
              output({"scan", table, "--reveal"}));
  }

  /// The lines of a diff on a terminal that say what the serial number was and became.
  Words shown_change(const std::string& before, const std::string& after) const {
    const Revision from = set("ana", 1, R"("serial":")" + before + '"');
    set("ana", 1, R"("serial":")" + after + '"');
    Words lines = lines_of(output({"diff", std::to_string(from), "now"}, {},
                                  {.environment = {"NO_COLOR=1"}, .terminal = true}));
    return {lines.end() - 2, lines.end()};
  }
};

/// As they stand in JSON.
const Words awkward_texts = {"",
                             " ",
                             "=1+1",
                             "'=1",
                             "''-1",
                             "'a",
                             "+a",
                             "@a",
                             R"(\t=a)",
                             " =a",
                             R"(a,\"b\"\r\nc)",
                             "NULL",
                             "NA",
                             R"(\\N)",
                             "text",
                             "region",
                             "1.5E+11",
                             R"(\ufeffa)",
                             "---",
                             "(2 rows)",
                             R"(\u0000)",
                             "007"};

TEST_F(Export, RowsImportBackTheSame) {
  int id = 0;
  for (const std::string& text : awkward_texts) {
    const RowBuffer note = row_from_json(schema.table("notes"), R"({"text":")" + text + R"("})");
    db.write({}, [&](WriteTxn& txn) { txn.put(note.row()); });
    set("ana", ++id, fmt::format(R"("serial":"{0}","tags":["{0}"],"extra":"{0}")", text));
  }
  for (
      const char* members :
      {R"("big":18446744073709551615,"load":"-Infinity","blob":"+A==","version":-5,"on":true,"extra":-1)",
       R"("load":"NaN","blob":"","state":7,"seen":1766422800250,"tags":[],"extra":{"a":[1.50]})",
       R"("load":1.234,"pin":7,"limits":{"key":"k"},"place":{"x":1,"y":2},"seen":-9223372036854775808)",
       R"("load":-0.0,"uplink_type":"Wifi","uplink":{"ssid":"=a"})"}) {
    set("ana", -++id, members);
  }
  expect_to_import_back("devices");
  expect_to_import_back("notes");
}

TEST_F(Export, AnApostropheBeforeAFormulaInAnotherWritersFileIsAskedAbout) {
  db.close();
  const std::string csv = "region,id,serial\neu,1,'=1\n";
  EXPECT_TRUE(failed_with(attempt({"import", "devices", "-"}, csv), 1,
                          {"line 2, column 3", "--formula-guard"}));
  for (const auto& [action, serial] : {std::pair("keep", "'=1"), std::pair("remove", "=1")}) {
    output({"import", "devices", "-", "--formula-guard", action}, csv);
    EXPECT_EQ(output({"scan", "devices", "--fields", "serial"}),
              fmt::format("{{\"serial\":\"{}\"}}\n", serial));
  }
}

TEST_F(Export, ChangesAreALineForEachFieldWithoutSecretsOrFormulas) {
  set("ana", 1, R"("limits":{"cpu":1})");
  set("@bo", 1, R"("serial":"=a","pin":4711,"limits":{"cpu":-2})");
  const Words fields = {R"("devices","update","eu/1","serial",,"'=a")",
                        R"("devices","update","eu/1","pin",(secret),(secret))",
                        R"("devices","update","eu/1","limits.cpu",1,-2)"};
  Words diff = {R"("table",op,key,field,before,after)"};
  Words log = {R"("revision",time,type,actor,reason,table,op,key,field,before,after)"};
  for (const std::string& field : fields) {
    diff.push_back(field);
    log.push_back(
        fmt::format(R"(2,"{}","","'@bo","",{})", wakedb::to_string(db.snapshot().time()), field));
  }
  EXPECT_EQ(lines_of(output({"diff", "1", "2", "--csv"})), diff);
  EXPECT_EQ(lines_of(output({"log", "--after", "1", "--csv"})), log);
  EXPECT_EQ(lines_of(output({"history", "devices", "eu", "1", "--after", "1", "--csv"})), log);
}

TEST_F(Export, ScanCountsAndPicksFields) {
  for (const int id : {1, 2}) set("ana", id, R"("serial":null,"pin":4711)");
  EXPECT_EQ(output({"scan", "devices", "--count"}), "2\n");
  EXPECT_EQ(output({"scan", "devices", "--count", "--at", "1"}), "1\n");
  EXPECT_EQ(output({"scan", "devices", "--fields", "id, serial,region", "--csv", "--limit", "1"}),
            "\"id\",serial,region\n1,,\"eu\"\n");
  EXPECT_FALSE(contains(output({"scan", "devices", "--csv"}), "pin"));
  EXPECT_TRUE(failed_with(attempt({"scan", "devices", "--fields", "pin"}), 1, {"--reveal"}));
  EXPECT_TRUE(failed_with(attempt({"scan", "devices", "--fields", "di"}), 1, {"\"id\""}));
}

TEST_F(Export, CsvCannotSteerATerminal) {
  set("ana", 1, R"("serial":"\u001b[2J")");
  EXPECT_FALSE(contains(output({"scan", "devices", "--csv"}, {}, {.terminal = true}), "\x1b"));
}

TEST_F(Export, ValuesThatDifferNeverLookTheSameInADiff) {
  EXPECT_EQ(shown_change("pay", R"(p\u0430y)"),
            (Words{R"(    - serial  "pay"  (with U+0061))",
                   "    + serial  \"p\u0430y\"  (with U+0430)"}));
  EXPECT_TRUE(contains(shown_change("ab", R"(a\u200bb)")[1], "(with U+200B)"));
  EXPECT_TRUE(contains(shown_change(R"(\u00e9)", R"(e\u0301)")[1], "(with U+0065 U+0301)"));
  EXPECT_TRUE(contains(shown_change(R"(a\nb)", R"(a\nb )")[1], "(with U+0020)"));
  EXPECT_TRUE(contains(shown_change(R"(a\n\t)", R"(a\n\\t)")[0], "(with U+0009)"));
  EXPECT_EQ(shown_change("a", "b"), (Words{R"(    - serial  "a")", R"(    + serial  "b")"}));
}

TEST_F(Export, AFieldOfAnotherMemberOfAUnionSaysWhatToSet) {
  set("ana", 1, R"("uplink_type":"Cable","uplink":{"port":1})");
  EXPECT_TRUE(failed_with(
      attempt({"apply", "-", "--buffered"},
              R"({"ops":[{"patch":"devices","key":["eu",1],"set":{"uplink":{"ssid":"a"}}}]})"),
      1, {"Wifi", "Cable", "uplink_type"}));
  EXPECT_TRUE(failed_with(
      attempt({"apply", "-", "--buffered"},
              R"({"ops":[{"patch":"devices","key":["eu",1],"set":{"uplink.ssid":"a"}}]})"),
      1, {"Wifi", "Cable", "uplink_type"}));
}

}  // namespace
}  // namespace wakedb::testing
