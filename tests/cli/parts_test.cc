#include <fmt/format.h>
#include <gtest/gtest.h>
#include <wakedb/detail/external_sort.h>
#include <wakedb/json.h>

#include <algorithm>

#include "import/csv_rows.h"
#include "inspect/field_diff.h"
#include "program/json_parts.h"
#include "schema/row_samples.h"
#include "support/files.h"
#include "support/seed.h"

namespace wakedb::testing {
namespace {

using Lines = std::vector<std::string>;

Lines diff_of(std::string_view before, std::string_view after, Hide hide = Hide::secrets) {
  const RowBuffer old = thing(before);
  const RowBuffer next = thing(after);
  Lines lines;
  for (const inspect::FieldChange& change : inspect::diff_fields(old.row(), next.row(), hide)) {
    lines.push_back(fmt::format("{}: {} > {}", change.path, change.before, change.after));
  }
  return lines;
}

// It hands over one byte at a time.
cli::CsvReader::Source trickle(std::string_view text) {
  return [text](std::string& bytes) mutable {
    if (text.empty()) return false;
    bytes += text[0];
    text.remove_prefix(1);
    return true;
  };
}

TEST(FieldDiff, GoesIntoTablesStructsVectorsAndJson) {
  EXPECT_EQ(diff_of(R"("doc":{"Cpu":[{"Shares":1}],"a.b":1},"line":{"start":{"x":1}},"part":{})",
                    R"("doc":{"Cpu":[{"Shares":2}]},"line":{"start":{"x":2}},"part":{"size":4})"),
            (Lines{"doc.Cpu[0].Shares: 1 > 2", R"(doc["a.b"]: 1 > )", "line.start.x: 1.0 > 2.0",
                   "part.size: 3 > 4"}));
}

TEST(FieldDiff, AnInsertionLeavesTheRestOfAListAlone) {
  EXPECT_EQ(diff_of(R"("numbers":[1,2,3,4])", R"("numbers":[1,9,2,3])"),
            (Lines{"numbers[1]:  > 9", "numbers[3]: 4 > "}));
  EXPECT_EQ(diff_of(R"("doc":[{"name":"web","n":1}])", R"("doc":[{"id":0},{"name":"web","n":2}])"),
            (Lines{R"(doc[0]:  > {"id":0})", "doc[1].n: 1 > 2"}));
  std::string middle;
  for (int number = 0; number < 20000; ++number) middle += fmt::format("{},", number);
  EXPECT_EQ(diff_of("\"numbers\":[" + middle + "-1]", "\"numbers\":[-2," + middle + "-3]"),
            (Lines{"numbers[0]:  > -2", "numbers[20001]: -1 > -3"}));
}

TEST(FieldDiff, MembersThatOnlyMovedAreMarkedSo) {
  const RowBuffer before = thing(R"("doc":{"a":1,"b":2})");
  const RowBuffer after = thing(R"("doc":{"b":2,"a":1})");
  const auto changes = inspect::diff_fields(before.row(), after.row(), Hide::secrets);
  ASSERT_EQ(changes.size(), 1);
  EXPECT_TRUE(changes[0].reordered);
}

TEST(FieldDiff, ASecretShowsAsChangedWithoutItsValues) {
  EXPECT_EQ(diff_of(R"("part":{"key":"a"})", R"("part":{"key":"b"})"),
            Lines{"part.key: (secret) > (secret)"});
  EXPECT_EQ(diff_of(R"("token":"a")", R"("token":"b")", Hide::nothing),
            Lines{R"(token: "a" > "b")"});
}

TEST(FieldDiff, SecretsDoNotDecideWhichElementsArePaired) {
  const std::string before = R"("parts":[{"name":"n","key":"aaa"},{"name":"n","key":"bbb"}])";
  EXPECT_EQ(diff_of(before, R"("parts":[{"name":"n","key":"aaX"}])"),
            diff_of(before, R"("parts":[{"name":"n","key":"bbX"}])"));
  EXPECT_EQ(diff_of(R"("parts":[{"name":"a","key":"x"},{"name":"b","key":"y"}])",
                    R"("parts":[{"name":"b","key":"x"}])")
                .back(),
            "parts[0].key: (secret) > (secret)");
}

TEST(FieldDiff, RandomRowsDifferWithoutShowingASecret) {
  std::mt19937_64 random(seed());
  for (int round = 0; round < 500; ++round) {
    const RowBuffer before = row_from_json(things(), random_thing(random));
    const RowBuffer after = row_from_json(things(), random_thing(random));
    const auto changes = inspect::diff_fields(before.row(), after.row(), Hide::secrets);
    EXPECT_EQ(changes.empty(), equal(before.row(), after.row()));
    for (const inspect::FieldChange& change : changes) {
      EXPECT_EQ((change.before + change.after).find("s3cr3t"), std::string::npos) << change.path;
    }
  }
}

TEST(CsvReader, ReadsQuotesAndCountsLinesHoweverTheBytesArrive) {
  cli::CsvReader reader(trickle("a,\"b\"\"\"\r\n \"c\r\nd\" ,5\" nail\r\n,"), {});
  Lines seen;
  for (std::vector<cli::CsvCell> cells; reader.next(cells);) {
    ASSERT_EQ(cells.size(), 2);
    seen.push_back(fmt::format("{} {}|{}", reader.line(), cells[0].text, cells[1].text));
  }
  EXPECT_EQ(seen, (Lines{"1 a|b\"", "2 c\r\nd|5\" nail", "4 |"}));
}

TEST(CsvRows, DamagedFilesGiveRowsOrAnErrorWithItsLine) {
  const std::string sound =
      "sep=;\nThings\nid;f64;count;doc;tags;part.name;line.start.x;color\r\n"
      "a;1.234,5;1 000;\"{\"\"k\"\":[1]}\";[];\"x\ny\";-2;red\n\"\";;;7;;;;\n";
  std::mt19937_64 random(seed());
  for (int round = 0; round < 5000; ++round) {
    const std::string text = round == 0 ? sound : mutated(sound, random);
    try {
      cli::CsvRows rows(trickle(text), things(), {});
      while (const auto object = rows.next()) EXPECT_TRUE(object->ends_with('}'));
    } catch (const Error& error) {
      EXPECT_NE(round, 0) << error.what();
      EXPECT_TRUE(std::string_view(error.what()).starts_with("line ")) << error.what();
    }
  }
}

TEST(CsvRows, BytesAreBase64OrHexadecimal) {
  cli::CsvRows rows(trickle("id,blob\na,\\x00ff\na,AP8=\n"), things(), {});
  EXPECT_EQ(rows.next(), R"({"id":"a","blob":"AP8="})");
  EXPECT_EQ(rows.next(), R"({"id":"a","blob":"AP8="})");
}

TEST(JsonParts, CutAtTheRightQuoteAndRefuseWhatIsUnsound) {
  EXPECT_EQ(program::json_elements(R"( [ "a\\" , "\"]\\\"",{"b":["}"]}, -1e3,""])"),
            (std::vector<std::string_view>{R"("a\\")", R"("\"]\\\"")", R"({"b":["}"]})", "-1e3",
                                           R"("")"}));
  for (const char* text : {"", "{", R"({"a"})", R"({"a":})", R"({"a":1,})", R"({"a":1 2})", "{a:1}",
                           R"({"a":"b)", R"({"a":[})", R"({"\x":1})"}) {
    EXPECT_THROW(program::json_members(text), Error) << text;
  }
}

TEST(ExternalSort, SortsMoreThanItHolds) {
  const TempDirectory directory;
  detail::ExternalSort sort(directory.path(), 200);
  std::mt19937_64 random(seed());
  Lines records{"", std::string(100000, '5')};
  for (int count = 0; count < 6000; ++count) records.push_back(std::to_string(random() % 5000));
  for (const std::string& record : records) sort.add(record);
  Lines sorted;
  sort.for_each([&](std::string_view record) { sorted.emplace_back(record); });
  std::ranges::sort(records);
  EXPECT_EQ(sorted, records);
}

}  // namespace
}  // namespace wakedb::testing
