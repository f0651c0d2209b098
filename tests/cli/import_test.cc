#include <fmt/format.h>

#include <csignal>
#include <filesystem>

#include "cli/cli_fixture.h"
#include "schema/row_samples.h"
#include "support/seed.h"

namespace wakedb::testing {
namespace {

std::string replaced(std::string text, std::string_view from, std::string_view to) {
  for (auto at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size())) {
    text.replace(at, from.size(), to);
  }
  return text;
}

std::string utf16(std::string_view ascii) {
  std::string text = "\xFF\xFE";
  for (const char c : ascii) text += {c, '\0'};
  return text;
}

class Import : public CliTest {
 protected:
  Import() : CliTest("cli/items.fbs") {}

  Finished load(std::string_view text, const Words& options = {}) const {
    Words words{"import", "items", "-"};
    words.insert(words.end(), options.begin(), options.end());
    return attempt(words, text);
  }
  std::string rows() const { return output({"scan", "items", "--reveal"}); }
  std::string row(int id) const { return output({"get", "items", std::to_string(id), "--reveal"}); }

  // Row 1, after an import that must succeed.
  std::string first_row(std::string_view text, const Words& options = {}) const {
    const Finished result = load(text, options);
    EXPECT_EQ(result.exit_code, 0) << result.err;
    return row(1);
  }

  void expect_refused(std::string_view text, const Words& parts) const {
    const std::string log = output({"log"});
    EXPECT_TRUE(failed_with(load(text), 1, parts)) << text.substr(0, 200);
    EXPECT_EQ(output({"log"}), log);
  }

  // Enough rows for several transactions, with codes shifted round by `shift`.
  static constexpr int many = 3000;
  static std::string many_rows(int shift) {
    std::string text = "id,code,name\n";
    for (int id = 0; id < many; ++id) {
      text += fmt::format("{},c{},{}\n", id, id % 100 == 0 ? (id + (shift * 100)) % many : id,
                          std::string(4000, static_cast<char>('a' + shift)));
    }
    return text;
  }
};

TEST_F(Import, FilesAsPeopleSaveThemGiveTheSameRows) {
  const std::string clean = "id,name,price,in_stock,size\n1,\"a\nb\",1.5,true,Large\n2,,2,false,\n";
  EXPECT_EQ(load(clean).out, R"({"revision":1,"rows":2,"inserted":2,"updated":0,"unchanged":0,)"
                             R"("secrets_kept":0,"transactions":1})"
                             "\n");
  EXPECT_EQ(rows(), R"({"id":1,"name":"a\nb","price":1.5,"in_stock":true,"size":"Large"})"
                    "\n"
                    R"({"id":2,"price":2.0,"in_stock":false,"size":"Small"})"
                    "\n");
  const std::string all_quoted =
      "\"id\",\"name\",\"price\",\"in_stock\",\"size\"\n\"2\",\"\",\"2\",\"0\",\"\"\n"
      "\"1\",\"a\nb\",\"1.5\",\"1\",\"Large\"\n";
  const std::string semicolons = replaced(clean, ",", ";");
  for (const std::string& variant :
       Words{"\xEF\xBB\xBF" + clean, utf16(clean), replaced(clean, "\n", "\r\n"),
             replaced(clean, "\n", "\r"), "\n" + clean + "\n,,,,\n \n",
             replaced(semicolons, ".", ","), replaced(clean, ",", "\t"), "sep=;\r\n" + semicolons,
             replaced(clean, ",", ", "), "[Stock] \"list, 2026\n\n" + clean,
             "Size, ID ,Name,In Stock,PRICE,,\nlarge,\"1\",\"a\nb\",TRUE, 1.50 ,,\n,2.0,,no,2e0",
             all_quoted, rows(), utf16(rows()),
             "[\r\n {\r\n  \"id\": \"2\",\r\n  \"price\": 2\r\n },\r\n" + row(1) + "]"}) {
    const Finished result = load(variant);
    EXPECT_TRUE(contains(result.out, R"("rows":2,"inserted":0,"updated":0,"unchanged":2)"))
        << variant << result.err << result.out;
  }
}

TEST_F(Import, CellsHoldEveryKindOfField) {
  EXPECT_EQ(first_row("at.y,id,aliases,doc,name,code,Part.Name,at.x\n"
                      R"(2,1,"[""a"",""b""]","{""k"": [1]}",""," x ",p,1)"),
            R"({"id":1,"name":"","code":" x ","price":0.0,"in_stock":false,"size":"Small",)"
            R"("aliases":["a","b"],"at":{"x":1.0,"y":2.0},"doc":{"k":[1]},"part":{"name":"p"}})"
            "\n");
  expect_refused("id,doc\n1,\"1,\"\"name\"\":\"\"x\"\"\"\n",
                 {"line 2, column 2", "one JSON value"});
}

TEST_F(Import, WhatIsAmbiguousIsRefusedWithItsPlace) {
  expect_refused("id;price\n1;2\n2;1.234\n", {"line 3, column 2", "--decimal"});
  expect_refused("id,price\n1,\"1,234\"\n", {"line 2, column 2", "--decimal"});
  expect_refused("id\n1.000\n", {"line 2, column 1", "--decimal"});
  expect_refused("id\n1.23E+15\n", {"line 2, column 1", "rounded"});
  expect_refused("id,name\n1,caf\xE9\n", {"line 2, column 2", "--encoding"});
  expect_refused("id,name,NAME\n", {"line 1, column 3", "column 2"});
  expect_refused("id,nmae\n", {"line 1, column 2", "nmae", "--skip-column"});
  expect_refused("// export\n{\"id\":1}", {"line 1", "no comments"});
  expect_refused("name,code\na,b\n", {"line 1", "\"id\""});
  expect_refused("id,name\n1,a,b\n", {"line 2, column 3"});
  expect_refused("id,name\n1,a\n2\n", {"line 3, column 2"});
  expect_refused("id,name\n1,\"a\n2,b\n", {"line 2, column 2", "never closed"});
  expect_refused("{\"id\":1}\n{\"id\":2,\"size\":\"Huge\"}", {"line 2", "size"});
  EXPECT_TRUE(failed_with(attempt({"import", "words", "-"}, "text,User ID\n"), 1,
                          {"line 1, column 2", "user_id", "UserId"}));
  EXPECT_TRUE(failed_with(attempt({"import", "words", "-"}, "text\n1.23E+15\n"), 1, {"rounded"}));
}

TEST_F(Import, OptionsSettleWhatIsAmbiguous) {
  EXPECT_TRUE(contains(first_row("id;price\n1;1.234", {"--decimal", "comma"}), ":1234.0,"));
  EXPECT_TRUE(contains(first_row("id;price\n1;1.234", {"--decimal", "point"}), ":1.234,"));
  EXPECT_TRUE(contains(first_row("id;price\n1;-1.234,5"), ":-1234.5,"));
  EXPECT_TRUE(contains(first_row("id,name\n1,\x80\xE9", {"--encoding", "windows-1252"}), "€é"));
  EXPECT_TRUE(contains(first_row("id:name\n1:a,b", {"--delimiter", ":"}), R"("a,b")"));
  EXPECT_TRUE(contains(first_row("id,x,name\n1,y,z", {"--skip-column", "X"}), R"("name":"z")"));
  EXPECT_TRUE(
      contains(first_row("\"id\",\"name\"\n1,\"\"", {"--quoted-empty", "text"}), R"("name":"")"));
  EXPECT_TRUE(failed_with(load("", {"--format", "xml"}), 2, {"json or csv"}));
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
  EXPECT_TRUE(contains(first_row("id,name,token\n1,new,\n"), "s3cr3t-a"));
  EXPECT_FALSE(contains(first_row(R"({"id":1,"token":null})"), "token"));
  first_row(whole);
  EXPECT_EQ(first_row(visible, {"--clear-secrets"}), visible);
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
    puts += fmt::format(R"({{"ops":[{{"put":"things","row":{}}}]}})", random_thing(random)) + "\n";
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
