#include "row_edit.h"

#include <fmt/format.h>
#include <gtest/gtest.h>
#include <wakedb/json.h>
#include <wakedb/limits.h>

#include "hidden_values.h"
#include "row_size.h"
#include "schema/row_samples.h"
#include "support/seed.h"

namespace wakedb::testing {
namespace {

using cli::Keep;

std::string revealed(const RowBuffer& row) { return to_json(row.row(), Hide::nothing); }

// What an edit makes of a thing, as JSON, or else why it is refused. Both are given by members.
std::string edited(std::string_view stored, std::string_view members, Keep keep) {
  const RowBuffer before = thing(stored);
  const std::string object = fmt::format(R"({{"id":"k",{}}})", members);
  try {
    return revealed(cli::RowEdit(things(), object).applied_to(before.row(), keep));
  } catch (const Error& error) {
    return error.what();
  }
}

TEST(RowEdit, EachModeKeepsWhatItPromises) {
  const std::string stored = R"("name":"a","token":"t","part":{"name":"p","key":"k","size":9})";
  const std::string edit = R"("part":{"name":"q"})";
  EXPECT_EQ(edited(stored, edit, Keep::secrets),
            revealed(thing(R"("token":"t","part":{"name":"q","key":"k"})")));
  EXPECT_EQ(edited(stored, edit, Keep::other_fields),
            revealed(thing(R"("name":"a","token":"t","part":{"name":"q","key":"k"})")));
  const std::string merged =
      revealed(thing(R"("name":"a","token":"t","part":{"name":"q","key":"k","size":9})"));
  EXPECT_EQ(edited(stored, edit, Keep::nested_fields), merged);
  EXPECT_EQ(edited(stored, R"("part.name":"q")", Keep::other_fields), merged);
  EXPECT_EQ(edited(stored, R"("part":null,"token":null)", Keep::other_fields),
            revealed(thing(R"("name":"a")")));
}

TEST(RowEdit, APathMakesTheTablesOnItsWayUnlessItOnlyClears) {
  EXPECT_EQ(
      edited("", R"("part.part.size":1,"line.start.x":2,"vault.name":null)", Keep::other_fields),
      revealed(thing(R"("part":{"part":{"size":1}},"line":{"start":{"x":2}})")));
}

TEST(RowEdit, AWrongPathIsRefusedByName) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {R"("part.nmae":1)", R"(unknown field "nmae")"},
      {R"("parts.name":"a")", "single table"},
      {R"("doc.a":1)", "single table"},
      {R"("part":{},"part.name":"a")", "repeated"},
      {R"("part.name":"a","part":{})", "repeated"},
      {R"("part.name":"a","part.name":"b")", "repeated"},
      {'"' + repeated("part.", 100000) + R"(size":1)", "nesting"}};
  for (const auto& [members, problem] : cases) {
    EXPECT_NE(edited("", members, Keep::other_fields).find(problem), std::string::npos) << problem;
  }
}

TEST(RowEdit, ElementsKeepTheirSecretsWhenOthersComeGoOrMove) {
  const std::string a = R"({"name":"a","key":"1"})";
  const std::string b = R"({"name":"b","key":"2"})";
  const std::string c = R"({"name":"c","key":"3"})";
  const auto parts = [](const std::string& elements) { return R"("parts":[)" + elements + ']'; };
  const auto after = [&](const std::string& elements) {
    return edited(parts(a + ',' + b), parts(elements), Keep::secrets);
  };
  EXPECT_EQ(after(R"({"name":"b"},{ "size": 3, "name": "a" },)" + c),
            revealed(thing(parts(b + ',' + a + ',' + c))));
  EXPECT_EQ(after(R"({"name":"b"})"), revealed(thing(parts(b))));
  EXPECT_EQ(after(R"({"name":"a"},{"name":"b"},{})"), revealed(thing(parts(a + ',' + b + ",{}"))));
  EXPECT_EQ(after(R"({"name":"a"},{"name":"x","key":null})"),
            revealed(thing(parts(a + R"(,{"name":"x"})"))));
  EXPECT_NE(after(R"({"name":"x"},)" + c).find("--reveal"), std::string::npos);
  EXPECT_NE(after(R"({"name":"a"},{"name":"a"})").find("--reveal"), std::string::npos);
}

TEST(RowEdit, PuttingBackAnyRowAsItWasReadChangesNothing) {
  std::mt19937_64 random(seed());
  for (int round = 0; round < 300; ++round) {
    const RowBuffer row = row_from_json(things(), random_thing(random));
    for (const Hide hide : {Hide::secrets, Hide::nothing}) {
      const std::string read = to_json(row.row(), hide);
      for (const Keep keep :
           {Keep::secrets, Keep::hidden_fields, Keep::other_fields, Keep::nested_fields}) {
        ASSERT_EQ(revealed(cli::RowEdit(things(), read).applied_to(row.row(), keep)),
                  revealed(row));
      }
    }
  }
}

const TableDef& letters() {
  static const Schema schema = schema_of(R"(
    table Page { name: string; doc: string (json); body: string (event_omit);
                 key: string (secret, json); }
    table Letter (stored: "letters", primary_key: "id") {
      id: int; cover: Page; pages: [Page]; body: string (event_omit); })");
  return schema.table("letters");
}

std::string edited_letter(std::string_view stored, std::string_view edit, Keep keep) {
  const RowBuffer before = row_from_json(letters(), stored);
  try {
    return revealed(cli::RowEdit(letters(), edit).applied_to(before.row(), keep));
  } catch (const Error& error) {
    return error.what();
  }
}

TEST(RowEdit, PuttingBackAnEventKeepsWhatEventsLeaveOut) {
  const std::string stored = R"({"id":1,"cover":{"body":"c"},"pages":[{"name":"a","body":"1"},)"
                             R"({"name":"b","body":"2"}],"body":"x"})";
  EXPECT_EQ(edited_letter(stored, R"({"id":1,"cover":{},"pages":[{"name":"a"},{"name":"b"}]})",
                          Keep::hidden_fields),
            stored);
  EXPECT_EQ(edited_letter(stored, R"({"cover":{}})", Keep::other_fields), stored);
  EXPECT_EQ(edited_letter(stored,
                          R"({"id":1,"body":null,"cover":{"body":null},)"
                          R"("pages":[{"name":"b"},{"name":"a","body":null}]})",
                          Keep::hidden_fields),
            R"({"id":1,"cover":{},"pages":[{"name":"b","body":"2"},{"name":"a"}]})");
  EXPECT_NE(edited_letter(stored, R"({"id":1,"pages":[{"name":"z"}]})", Keep::hidden_fields)
                .find(R"(which stored "body")"),
            std::string::npos);
  EXPECT_EQ(edited_letter(stored, R"({"id":1})", Keep::secrets), R"({"id":1})");
}

TEST(RowEdit, ElementsThatOnlyAnOmittedFieldTellsApartKeepTheirOwnSecrets) {
  EXPECT_EQ(edited_letter(R"({"id":1,"pages":[{"body":"a","key":1},{"body":"b","key":2}]})",
                          R"({"id":1,"pages":[{"body":"b"},{"body":"a"}]})", Keep::hidden_fields),
            R"({"id":1,"pages":[{"body":"b","key":2},{"body":"a","key":1}]})");
}

TEST(RowEdit, NestedFieldsThatAreNotMentionedKeepTheirExactText) {
  // JSON input cannot make such values, so they are written over others of the same length.
  const auto letter = [](std::string_view cover_name) {
    const RowBuffer built = row_from_json(
        letters(), fmt::format(R"({{"id":1,"cover":{{"name":"{}","doc":7777,"key":88888}},)"
                               R"("pages":[{{"key":6666}}]}})",
                               cover_name));
    std::string bytes(built.row().bytes);
    bytes.replace(bytes.find("7777"), 4, "null");
    bytes.replace(bytes.find("88888"), 5, "[ 1 ]");
    bytes.replace(bytes.find("6666"), 4, "null");
    return RowBuffer(letters(), bytes);
  };
  const RowBuffer before = letter("a");
  const RowBuffer expected = letter("b");
  const std::vector<std::pair<std::string, Keep>> edits{
      {R"({"cover.name":"b"})", Keep::other_fields},
      {R"({"cover":{"name":"b"},"pages":[{}]})", Keep::nested_fields}};
  for (const auto& [edit, keep] : edits) {
    const RowBuffer after = cli::RowEdit(letters(), edit).applied_to(before.row(), keep);
    EXPECT_TRUE(equal(after.row(), expected.row())) << revealed(after);
    const FieldDef& cover = letters().object->fields[1];
    const FieldPath key{"cover.key", {&cover, &cover.object->fields[3]}};
    EXPECT_EQ(read_field(after.row(), key).variant(), Value("[ 1 ]").variant());
  }
}

TEST(HiddenValues, ASecretIsLostWhenItIsClearedAndNotWhenItIsChanged) {
  const auto loses = [](std::string_view before, std::string_view after) {
    const RowBuffer old = thing(before);
    const RowBuffer next = thing(after);
    return cli::loses_secrets(old.row(), next.row());
  };
  EXPECT_TRUE(loses(R"("pin":7)", ""));
  EXPECT_TRUE(loses(R"("token":"t")", R"("token":"")"));
  EXPECT_TRUE(loses(R"("vault":{"name":"n"})", R"("vault":{})"));
  EXPECT_TRUE(loses(R"("parts":[{"key":"1"}])", R"("parts":[{},{"name":"c","key":"3"}])"));
  EXPECT_FALSE(loses(R"("pin":7,"token":"t")", R"("pin":8,"token":"u")"));
  EXPECT_FALSE(
      loses(R"("parts":[{"key":"1"},{"key":"2"}])", R"("parts":[{"key":"2"},{"key":"1"}])"));
}

TEST(RowSize, RefusesWhatNoRowCanHoldHoweverItIsMadeUp) {
  const std::string half(limits::row_bytes / 2 + 1, 'a');
  for (const std::string& members :
       {fmt::format(R"("name":"{0}","part.part":{{"name":"{0}"}})", half),
        fmt::format(R"("doc":["{0}","{0}"])", half),
        R"("numbers":[)" + repeated("1234567,", limits::row_bytes / 8) + "1]"}) {
    EXPECT_THROW(cli::check_row_size(things(), '{' + members + '}'), Error);
  }
}

TEST(RowSize, PassesARowThatFitsHoweverLongItsText) {
  const std::size_t bytes = limits::row_bytes - 1000;
  for (const std::string& members : {R"("name":")" + repeated("\\n", bytes) + '"',
                                     R"("blob":")" + repeated("AAAA", bytes / 3) + '"',
                                     R"("doc":[)" + std::string(2 * bytes, ' ') + ']'}) {
    const std::string object = R"({"id":"k",)" + members + '}';
    EXPECT_NO_THROW(cli::RowEdit(things(), object).new_row());
  }
}

}  // namespace
}  // namespace wakedb::testing
