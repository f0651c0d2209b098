#include <flatbuffers/flatbuffers.h>
#include <gtest/gtest.h>
#include <wakedb/detail/evolution.h>
#include <wakedb/detail/key_codec.h>
#include <wakedb/json.h>
#include <wakedb/limits.h>
#include <wakedb/row.h>

#include <algorithm>

#include "row_samples.h"
#include "support/errors.h"
#include "support/seed.h"

namespace wakedb::testing {
namespace {

using Builder = flatbuffers::FlatBufferBuilder;
using Offset = flatbuffers::Offset<void>;

const FieldDef& field(std::string_view name, const ObjectDef& object = *things().object) {
  return *std::ranges::find(object.fields, name, &FieldDef::name);
}

std::uint16_t entry(std::string_view name, const ObjectDef& object = *things().object) {
  return flatbuffers::FieldIndexToOffset(field(name, object).id);
}

// The thing "k", from FlatBuffers' own builder. `add` gives it further fields.
template <typename Add>
RowBuffer built(Builder& builder, Add add) {
  const auto id = builder.CreateString("k");
  const auto start = builder.StartTable();
  builder.AddOffset(entry("id"), id);
  add();
  builder.Finish(Offset(builder.EndTable(start)));
  return {things(), {reinterpret_cast<const char*>(builder.GetBufferPointer()), builder.GetSize()}};
}

RowBuffer with_text(std::string_view name, const std::string& text) {
  Builder builder;
  const auto offset = builder.CreateString(text);
  return built(builder, [&] { builder.AddOffset(entry(name), offset); });
}

// A thing that is `depth` tables deep, where each part lists the next one `width` times.
RowBuffer with_shared_parts(std::size_t depth, std::size_t width) {
  Builder builder;
  flatbuffers::Offset<flatbuffers::Vector<Offset>> parts;
  for (; depth > 1; --depth) {
    const auto start = builder.StartTable();
    builder.AddOffset(entry("parts", *field("parts").object), parts);
    parts = builder.CreateVector(std::vector<Offset>(width, Offset(builder.EndTable(start))));
  }
  return built(builder, [&] { builder.AddOffset(entry("parts"), parts); });
}

void check(const RowBuffer& buffer) { verify_row(buffer.row()); }
bool same(const RowBuffer& left, const RowBuffer& right) { return equal(left.row(), right.row()); }

TEST(Verify, NamesAMissingKeyOrRequiredField) {
  const Schema loose =
      schema_of(R"(table T (stored: "t", primary_key: "n") { n: int; id: string; note: string; })");
  const Schema strict = schema_of(
      R"(table T (stored: "t", primary_key: "n,id") { n: int; id: string; note: string (required); })");
  const auto check_strictly = [&](std::string_view json) {
    const RowBuffer row = row_from_json(loose.table("t"), json);
    verify_row({&strict.table("t"), row.row().bytes});
  };
  check_strictly(R"({"n":0,"id":"","note":""})");
  EXPECT_TRUE(
      throws(invalid, {"missing key", "\"id\""}, [&] { check_strictly(R"({"n":0,"note":""})"); }));
  EXPECT_TRUE(
      throws(invalid, {"required", "\"note\""}, [&] { check_strictly(R"({"n":0,"id":""})"); }));
  EXPECT_TRUE(throws(invalid, {"required", "\"note\""},
                     [&] { row_from_json(strict.table("t"), R"({"n":0,"id":""})"); }));
}

TEST(Verify, RefusesDataInASlotThatTheTableDoesNotDefine) {
  Builder builder;
  const RowBuffer row = built(builder, [&] { builder.AddElement<int>(204, 1, 0); });
  EXPECT_TRUE(throws(invalid, {"things", "field id 100"}, [&] { check(row); }));
  EXPECT_TRUE(same(row, thing("")));
}

TEST(Verify, RefusesBadUtf8InShortAndLongText) {
  for (const char* bad : {"\xFF", "\xC0\x80", "\xED\xA0\x80", "\xE2\x82"}) {
    for (const std::size_t before : {0U, 7U, 500U}) {
      EXPECT_TRUE(throws(invalid, {"\"name\"", "UTF-8"},
                         [&] { check(with_text("name", std::string(before, 'a') + bad)); }));
    }
  }
  check(with_text("blob", "\xFF"));
}

TEST(Verify, AJsonFieldHoldsExactlyOneValue) {
  for (const char* good : {"null", " [ ]\n", "-0.1e+400", R"({"a":{"b":"\ud83d\ude00\/"}})"}) {
    EXPECT_NO_THROW(check(with_text("doc", good))) << good;
  }
  for (const char* bad : {"", "1 2", "01", "1.", "-", "[1,]", "[1}", "{1:2}", R"({"a"})", "nul",
                          "\"a", "\"\n\"", R"("\x")", R"("\u12")", R"("\ud800")", "\"\\"}) {
    EXPECT_TRUE(throws(invalid, {"\"doc\"", "JSON"}, [&] { check(with_text("doc", bad)); })) << bad;
  }
}

TEST(Verify, NestingStopsAtItsLimit) {
  const auto arrays = [](std::size_t n) {
    return with_text("doc", repeated("[", n) + repeated("]", n));
  };
  check(arrays(64));
  check(with_shared_parts(64, 1));
  EXPECT_TRUE(throws(ErrorCode::limit_exceeded, {"doc", "64"}, [&] { check(arrays(65)); }));
  EXPECT_TRUE(throws(ErrorCode::limit_exceeded, {"parts[0].parts[0]", "64"},
                     [] { check(with_shared_parts(65, 1)); }));
}

TEST(Verify, SharedPartsMayNotMultiplyWithoutBound) {
  check(with_shared_parts(8, 2));
  EXPECT_TRUE(
      throws(ErrorCode::limit_exceeded, {"shared"}, [] { check(with_shared_parts(60, 2)); }));
}

TEST(Verify, ARowMayBeAsLargeAsItsLimit) {
  const RowBuffer empty = with_text("name", "");
  const std::size_t room = limits::row_bytes - empty.row().bytes.size();
  const RowBuffer full = with_text("name", std::string(room, 'a'));
  ASSERT_EQ(full.row().bytes.size(), limits::row_bytes);
  check(full);
  EXPECT_TRUE(throws(ErrorCode::limit_exceeded, {"16777216"},
                     [&] { check(with_text("name", std::string(room + 4, 'a'))); }));

  const auto from_json = [](std::size_t n) {
    return thing("\"name\":\"" + std::string(n, 'a') + '"');
  };
  check(from_json(room));
  EXPECT_TRUE(throws(ErrorCode::limit_exceeded, {"16777216"}, [&] { from_json(room + 4); }));
}

TEST(Verify, WhateverPassesAfterDamageIsSafeToUse) {
  std::mt19937_64 random(seed());
  int passed = 0;
  int refused = 0;
  detail::IndexEntries entries;
  for (int round = rounds(200, 20000); round > 0; --round) {
    const RowBuffer original = row_from_json(things(), random_thing(random));
    for (int attempt = 0; attempt < 50; ++attempt) {
      const RowBuffer damaged(things(), mutated(original.row().bytes, random));
      const Row row = damaged.row();
      try {
        verify_row(row);
      } catch (const Error&) {
        ++refused;
        continue;
      }
      ++passed;
      check(row_from_json(things(), to_json(row, Hide::nothing)));
      check(detail::keep_unknown_fields(row, original.row()));
      check(redact(row, Hide::for_events));
      ASSERT_TRUE(same(damaged, redact(row, Hide::nothing)));
      ASSERT_EQ(same(damaged, original), changed_fields(row, original.row()).empty());
      for (const IndexDef& index : things().indexes) entries.compute(index, row.bytes);
    }
  }
  EXPECT_GT(passed, 100);
  EXPECT_GT(refused, 100);
}

TEST(Equal, IgnoresLayoutDefaultsPaddingAndTheSpellingOfTrue) {
  struct Point {
    std::int64_t tag_and_padding = 0x7777777777777701;
    double x = 2;
  };
  Builder builder;
  const Point point;
  const RowBuffer row = built(builder, [&] {
    builder.AddElement<std::uint8_t>(entry("flag"), 7);
    builder.AddElement<int>(entry("count"), 5);
    builder.AddStruct(entry("point"), &point);
  });
  check(row);
  EXPECT_TRUE(same(row, thing(R"("point":{"tag":1,"x":2},"flag":true)")));
}

TEST(Equal, TellsApartWhatAReaderCould) {
  for (const char* members :
       {R"("name":"")", R"("tags":[])", R"("blob":"")", R"("part":{})", R"("point":{})",
        R"("maybe":0)", R"("f64":-0.0)", R"("f32":-0.0)", R"("old":1)", R"("count":0)"}) {
    EXPECT_FALSE(same(thing(""), thing(members))) << members;
  }
  EXPECT_TRUE(same(thing(R"("f64":"NaN","name":"a","bulk":"b")"),
                   thing(R"("bulk":"b","name":"a","f64":"NaN")")));
  const RowBuffer before = thing(R"("name":"a","parts":[{"size":1}],"tags":["x"])");
  const RowBuffer after = thing(R"("name":"a","parts":[{"size":2}],"i8":1,"tags":["x"])");
  EXPECT_EQ(changed_fields(before.row(), after.row()),
            (std::vector{&field("parts"), &field("i8")}));
}

TEST(Redact, LeavesNoByteOfASecretAndAllElse) {
  std::mt19937_64 random(seed());
  for (int round = rounds(300, 30000); round > 0; --round) {
    const RowBuffer row = row_from_json(things(), random_thing(random));
    for (const Hide hide : {Hide::secrets, Hide::for_events}) {
      const RowBuffer clean = redact(row.row(), hide);
      check(clean);
      ASSERT_EQ(clean.row().bytes.find("s3cr3t"), std::string_view::npos);
      ASSERT_EQ(to_json(clean.row(), hide), to_json(row.row(), hide));
      ASSERT_FALSE(needs_redaction(clean.row(), hide));
      ASSERT_EQ(needs_redaction(row.row(), hide), !same(row, clean));
    }
  }
}

TEST(KeepUnknownFields, KeepsThemAtEveryDepth) {
  const Schema older = schema_of(R"(table P { a: int; }
    table T (stored: "t", primary_key: "id") { id: int; name: string; one: P; gone: P; many: [P]; })");
  const Schema newer = schema_of(R"(table P { a: int; b: string; }
    table T (stored: "t", primary_key: "id") { id: int; name: string; one: P; gone: P; many: [P]; more: [string]; })");
  const RowBuffer stored = row_from_json(newer.table("t"), R"({"id":1,"name":"n","more":["m"],
    "one":{"a":1,"b":"x"},"gone":{"b":"y"},"many":[{"a":1,"b":"p"},{"a":2,"b":"q"},{"a":1,"b":"r"}]})");
  const RowBuffer written =
      row_from_json(older.table("t"),
                    R"({"id":1,"one":{"a":9},"many":[{"a":2},{"a":0},{"a":1},{"a":1},{"a":1}]})");
  const RowBuffer merged = detail::keep_unknown_fields(written.row(), stored.row());
  check(merged);
  EXPECT_EQ(to_json(merged.row()),
            R"({"id":1,"one":{"a":9,"b":"x"},"many":[{"a":2,"b":"q"},{"a":0},{"a":1,"b":"p"},)"
            R"({"a":1,"b":"r"},{"a":1}],"more":["m"]})");
}

TEST(RowBuilder, MakesRowsThatFlatBuffersReads) {
  const RowBuffer row = thing(R"("i8":-2,"f64":1.5,"numbers":[1,-2],"tags":["a","bc"])");
  const auto* table = flatbuffers::GetRoot<flatbuffers::Table>(row.row().bytes.data());
  EXPECT_EQ(table->GetField<std::int8_t>(entry("i8"), 0), -2);
  EXPECT_EQ(table->GetField<double>(entry("f64"), 0), 1.5);
  EXPECT_EQ(table->GetPointer<const flatbuffers::Vector<std::int64_t>*>(entry("numbers"))->Get(1),
            -2);
  using Strings = flatbuffers::Vector<flatbuffers::Offset<flatbuffers::String>>;
  EXPECT_EQ(table->GetPointer<const Strings*>(entry("tags"))->Get(1)->str(), "bc");
}

TEST(Text, ParsesLenientlyAndPrintsOneWay) {
  const auto again = [](std::string_view name, std::string_view text) {
    std::string storage;
    std::string out;
    append_text(out, field(name), parse_text(field(name), text, storage));
    return out;
  };
  EXPECT_EQ(again("flag", "TRUE"), "true");
  EXPECT_EQ(again("flag", "0"), "false");
  EXPECT_EQ(again("i8", "+007"), "7");
  EXPECT_EQ(again("f32", "+0.1"), "0.1");
  EXPECT_EQ(again("color", "-1"), "Black");
  EXPECT_EQ(again("access", "Write  Read"), "Read Write");
  EXPECT_EQ(again("blob", "AP8"), "AP8=");
  for (const char* bad : {"", " 1", "1x", "+-1", "-+1", "++1", "128", ".", "1e", "0x1", ".+1"}) {
    EXPECT_TRUE(throws(invalid, {"\"i8\"", "-128 to 127"}, [&] { again("i8", bad); })) << bad;
  }
}

}  // namespace
}  // namespace wakedb::testing
