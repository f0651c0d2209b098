#include <gtest/gtest.h>
#include <wakedb/json.h>

#include "copies.wakedb.h"
#include "support/errors.h"

namespace wakedb {
namespace {

using testing::throws;

const TableDef& samples() { return copies::SampleTable::table_definition(); }

// A row as it was stored before any of its fields was copied.
RowBuffer old_sample() {
  return row_from_json(samples(), R"({"id":1,"tiny":-100,"old_level":"Low","number":4000000000,
      "old_sizes":[-1,2],"tag":"red","note":"hush","old_ratio":0.5})");
}

TEST(CopiedFields, AnOldRowShowsItsValuesInTheNewFields) {
  const RowBuffer row = old_sample();
  EXPECT_EQ(to_json(row.row(), Hide::nothing),
            R"({"id":1,"wide":-100.0,"level":0,"label":"4000000000","sizes":[-1,2],)"
            R"("tags":["red"],"raw":"aHVzaA==","ratio":0.5})");
  const copies::Sample expected{.id = 1,
                                .wide = -100,
                                .level = 0,
                                .label = "4000000000",
                                .sizes = {{-1, 2}},
                                .tags = std::vector<std::string>{"red"},
                                .raw = {{'h', 'u', 's', 'h'}},
                                .ratio = 0.5};
  const auto view = copies::SampleView::of(row.row().bytes);
  EXPECT_TRUE(view.to_value() == expected);
  EXPECT_TRUE(view.has_ratio());
  const RowBuffer rewritten(samples(), copies::SampleTable::encode_record(expected));
  EXPECT_TRUE(equal(row.row(), rewritten.row()));
  EXPECT_FALSE(detail::erases_hidden_fields(rewritten.row(), row.row()));
}

TEST(CopiedFields, ARowWithNeitherFieldReadsAsTheDefaults) {
  const RowBuffer row = row_from_json(samples(), R"({"id":1})");
  EXPECT_EQ(to_json(row.row()), R"({"id":1,"wide":-3.0,"level":1,"label":"7"})");
  EXPECT_TRUE(copies::SampleView::of(row.row().bytes).to_value() == copies::Sample{.id = 1});
}

TEST(CopiedFields, IndexesAndRedactionSeeTheOldValues) {
  const RowBuffer row = old_sample();
  const Value label = read_field(row.row(), samples().index("by_label").fields[0]);
  EXPECT_EQ(std::get<std::string_view>(label.variant()), "4000000000");
  std::vector<Value> sizes;
  read_elements(row.row(), samples().index("by_sizes").fields[0], sizes);
  ASSERT_EQ(sizes.size(), 2U);
  EXPECT_EQ(std::get<std::int64_t>(sizes[0].variant()), -1);
  const RowBuffer redacted = redact(row.row(), Hide::secrets);
  EXPECT_EQ(redacted.row().bytes.find("hush"), std::string_view::npos);
}

TEST(CopiedFields, WritingEitherFieldReplacesBoth) {
  const RowBuffer row = old_sample();
  const auto wide = [](const RowBuffer& of) {
    return copies::SampleView::of(of.row().bytes).wide();
  };
  const RowBuffer large = patch_from_json(row.row(), R"({"wide":1e9})");
  EXPECT_EQ(wide(large), 1e9);
  EXPECT_EQ(changed_fields(row.row(), large.row()).size(), 1U);
  EXPECT_EQ(wide(patch_from_json(large.row(), R"({"tiny":5})")), 5);
  EXPECT_EQ(wide(patch_from_json(row.row(), R"({"wide":-3})")), -3) << "a default is not stored";
  EXPECT_EQ(wide(patch_from_json(row.row(), R"({"wide":null})")), -3);
  EXPECT_EQ(wide(patch_from_json(row.row(), R"({"level":5})")), -100);
  EXPECT_TRUE(throws(testing::invalid, {"only one"},
                     [&] { patch_from_json(row.row(), R"({"tiny":1,"wide":2})"); }));
}

TEST(CopiedFields, WhatCouldLoseAValueIsRefusedWithAdvice) {
  struct Case {
    std::string old;
    std::string copy;
    std::string_view advice;
  };
  for (const Case& mistake :
       std::vector<Case>{{"long (deprecated)", "int", "a wider type"},
                         {"int (deprecated)", "ulong", "a wider type"},
                         {"uint (deprecated)", "int", "a wider type"},
                         {"int (deprecated)", "float", "a wider type"},
                         {"long (deprecated)", "double", "a wider type"},
                         {"float (deprecated)", "long", "a wider type"},
                         {"string (deprecated)", "int", "a wider type"},
                         {"[ubyte] (deprecated)", "string", "a wider type"},
                         {"[int] (deprecated)", "long", "a wider type"},
                         {"int", "long", "mark a deprecated"},
                         {"int = 5 (deprecated)", "long", "= 5"},
                         {"int (deprecated)", "long = null", "= 0"},
                         {"int (deprecated)", "string", R"(= "0")"},
                         {"int = null (deprecated)", "long", "= null"},
                         {"int (deprecated, secret)", "long", R"(the same "secret")"},
                         {"A (deprecated)", "B", "the same number"},
                         {"T (deprecated)", "T", "the fields within it"}}) {
    EXPECT_TRUE(throws(ErrorCode::invalid_schema, {"field b", mistake.advice},
                       [&] {
                         Schema::parse(
                             "enum A : byte { Low, High } enum B : short { High, Low }"
                             R"(table T (stored: "t", primary_key: "id") { id: int; a: )" +
                             mistake.old + "; b: " + mistake.copy + R"( (copied_from: "a"); })");
                       }))
        << mistake.old << " to " << mistake.copy;
  }
}

}  // namespace
}  // namespace wakedb
