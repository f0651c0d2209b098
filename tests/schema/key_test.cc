#include <gtest/gtest.h>
#include <wakedb/detail/key_codec.h>
#include <wakedb/json.h>

#include <array>
#include <bit>
#include <cmath>
#include <limits>

#include "row_samples.h"
#include "support/errors.h"
#include "support/seed.h"

namespace wakedb::testing {
namespace {

using namespace std::string_literals;
using detail::KeyShape;

const TableDef& keyed() {
  static const Schema schema = schema_of(R"(
    enum Color : byte { Red, Green }
    table T (stored: "t", primary_key: "text,small",
        index: "mixed=text,big,real; single=single; color=color; huge=huge; flag=flag") {
      text: string; small: short; big: long; real: double; single: float; color: Color;
      huge: ulong; flag: bool;
    })");
  return schema.table("t");
}

KeyShape shape(std::string_view index) { return {&keyed(), &keyed().index(index)}; }

std::string encoded(const KeyShape& key_shape, std::initializer_list<Value> parts) {
  std::string out;
  std::size_t part = 0;
  for (const Value& value : parts) encode_key_part(key_shape, part++, value, out);
  return out;
}

std::string primary(std::initializer_list<Value> parts) {
  std::string out;
  detail::encode_primary_key(keyed(), parts, out);
  return out;
}

using Entries = std::vector<std::pair<std::string, bool>>;

Entries entries_of(std::string_view index, std::string_view members) {
  const RowBuffer row = thing(members);
  detail::IndexEntries computed;
  Entries entries;
  for (const auto& entry : computed.compute(things().index(index), row.row().bytes)) {
    entries.emplace_back(entry.key, entry.complete);
  }
  return entries;
}

std::string entry_key(std::string_view index, std::initializer_list<Value> parts) {
  return encoded({&things(), &things().index(index)}, parts);
}

TEST(Key, HasTheBytesOfTheDiskFormat) {
  EXPECT_EQ(primary({"a\0b"s, -2}), "a\x00\xFF\x62\x00\x01\x7F\xFE"s);
  EXPECT_EQ(encoded(shape("mixed"), {"", {}, 1.0}), "\x01\x00\x01\x00\x01\xBF\xF0\0\0\0\0\0\0"s);
}

TEST(Key, SortsAsItsValuesAndIsNoPrefixOfAnother) {
  using Parts =
      std::tuple<std::optional<std::string>, std::optional<std::int64_t>, std::optional<double>>;
  std::mt19937_64 random(seed());
  const auto draw = [&] {
    auto [text, big, real] = Parts();
    if (random() % 8 != 0) text.emplace();
    while (text && random() % 2 == 0) *text += "\x00\x01\xFF"[random() % 3];
    if (random() % 2 == 0) big = static_cast<std::int64_t>(random()) >> random() % 64;
    if (random() % 8 != 0) real = std::bit_cast<double>(random());
    if (real && std::isnan(*real)) real = 0;
    const auto value = [](const auto& part) { return part ? Value(*part) : Value(); };
    return std::pair(Parts(text, big, real),
                     encoded(shape("mixed"), {value(text), value(big), value(real)}));
  };
  for (int round = rounds(20000, 2000000); round > 0; --round) {
    const auto [left, left_key] = draw();
    const auto [right, right_key] = draw();
    ASSERT_EQ(left < right, left_key < right_key);
    ASSERT_EQ(left == right, left_key.starts_with(right_key));
    ASSERT_EQ(encoded_key_size(shape("mixed"), left_key + right_key), left_key.size());
  }
}

TEST(Key, FloatsHaveOneZeroAndOneNanWhichIsLast) {
  const auto key = [](const Value& value) { return encoded(shape("single"), {value}); };
  constexpr double infinity = std::numeric_limits<double>::infinity();
  const std::array ascending = {-infinity, -1.5, -1e-45, 0.0, 1e-45, 2.0, infinity, std::nan("")};
  for (std::size_t i = 1; i < ascending.size(); ++i)
    EXPECT_LT(key(ascending[i - 1]), key(ascending[i]));
  EXPECT_EQ(key(-0.0), key(0.0));
  EXPECT_EQ(key(-std::nan("7")), key(std::nan("")));
  EXPECT_EQ(key(0.1), key(0.1F));
  EXPECT_EQ(key(3), key(3.0));
}

TEST(Key, ValuesConvertOnlyWhenNothingIsLost) {
  EXPECT_EQ(primary({"", 32767U}), primary({"", 32767}));
  EXPECT_LT(primary({"", -32768}), primary({"", 0}));
  EXPECT_EQ(encoded(shape("color"), {"Green"}), encoded(shape("color"), {1}));
  EXPECT_LT(encoded(shape("huge"), {1}), encoded(shape("huge"), {UINT64_MAX}));
  EXPECT_LT(encoded(shape("flag"), {false}), encoded(shape("flag"), {true}));
  for (const Value& bad :
       {Value(32768), Value(-32769), Value(UINT64_MAX), Value(1.0), Value("1"), Value(true)}) {
    EXPECT_TRUE(throws(invalid, {"\"t\"", "\"small\""}, [&] { primary({"", bad}); }));
  }
  EXPECT_TRUE(throws(invalid, {"\"huge\""}, [] { encoded(shape("huge"), {-1}); }));
  EXPECT_TRUE(throws(invalid, {"\"text\"", "string"}, [] { primary({1, 1}); }));
  EXPECT_TRUE(throws(invalid, {"nearest is \"Green\""}, [] { encoded(shape("color"), {"Gren"}); }));
}

TEST(Key, NeedsExactlyItsParts) {
  EXPECT_TRUE(throws(invalid, {"missing key", "small"}, [] { primary({"a"}); }));
  EXPECT_TRUE(throws(invalid, {"missing key", "text"}, [] { primary({{}, 1}); }));
  EXPECT_TRUE(throws(invalid, {"too many"}, [] { primary({"a", 1, 2}); }));
  EXPECT_TRUE(throws(invalid, {"too many", "flag"}, [] { encoded(shape("flag"), {true, true}); }));
  const std::string key = primary({"a", 1});
  for (std::size_t size = 0; size < key.size(); ++size) {
    EXPECT_TRUE(throws(ErrorCode::damaged, {},
                       [&] { encoded_key_size(KeyShape{&keyed()}, key.substr(0, size)); }));
  }
}

TEST(Key, OfARowEqualsThatOfItsValues) {
  const RowBuffer row = key_from_json(keyed(), R"(["web", -7])");
  std::string out;
  detail::encode_primary_key(row.row(), out);
  EXPECT_EQ(out, primary({"web", -7}));
  EXPECT_EQ(key_text(row.row()), "web/-7");
  EXPECT_EQ(key_to_json(row.row()), R"(["web",-7])");
  EXPECT_TRUE(
      throws(invalid, {"missing key", "small"}, [] { key_from_json(keyed(), R"(["a"])"); }));
  EXPECT_TRUE(throws(invalid, {"missing key", "text"}, [] { key_from_json(keyed(), "[null,1]"); }));
  EXPECT_TRUE(throws(invalid, {"too many"}, [] { key_from_json(keyed(), R"(["a",1,[2]])"); }));
  EXPECT_TRUE(
      throws(invalid, {"missing key", "small"}, [] { row_from_json(keyed(), R"({"text":"a"})"); }));
}

TEST(Key, APrefixMatchesJustTheTextThatBeginsWithIt) {
  std::string prefix;
  encode_key_prefix(shape("mixed"), 0, "a\0"s, prefix);
  EXPECT_TRUE(encoded(shape("mixed"), {"a\0"s}).starts_with(prefix));
  EXPECT_TRUE(encoded(shape("mixed"), {"a\0z"s}).starts_with(prefix));
  EXPECT_FALSE(encoded(shape("mixed"), {"a"}).starts_with(prefix));
  EXPECT_TRUE(throws(invalid, {"big", "prefix"},
                     [&] { encode_key_prefix(shape("mixed"), 1, "1", prefix); }));
}

TEST(Key, LimitsCountRawBytes) {
  for (const char fill : {'a', '\0'}) {
    EXPECT_NO_THROW(primary({std::string(382, fill), 1}));
    EXPECT_TRUE(throws(ErrorCode::limit_exceeded, {"primary key", "384"},
                       [&] { primary({std::string(383, fill), 1}); }));
  }
  const auto tag = [](std::size_t n) { return R"("tags":[")" + repeated("\\u0000", n) + "\"]"; };
  EXPECT_EQ(entries_of("by_tag", tag(4096)).size(), 1U);
  EXPECT_TRUE(throws(ErrorCode::limit_exceeded, {"by_tag", "tags", "4096"},
                     [&] { entries_of("by_tag", tag(4097)); }));
}

TEST(IndexEntries, AreSortedAndDistinctForAVector) {
  EXPECT_EQ(entries_of("by_tag", R"("tags":["b","","b"])"),
            (Entries{{entry_key("by_tag", {""}), true}, {entry_key("by_tag", {"b"}), true}}));
  EXPECT_EQ(entries_of("by_part", R"("parts":[{"name":"z"},{},{"name":"y"}])"),
            (Entries{{entry_key("by_part", {"y"}), true}, {entry_key("by_part", {"z"}), true}}));
}

TEST(IndexEntries, AnAbsentFirstFieldGivesNoneAndALaterOneIsIncomplete) {
  EXPECT_EQ(entries_of("by_tag", ""), Entries());
  EXPECT_EQ(entries_of("by_tag", R"("tags":[])"), Entries());
  EXPECT_EQ(entries_of("by_name_tag", R"("tags":["a"])"), Entries());
  EXPECT_EQ(entries_of("by_size", R"("line":{})"), Entries());
  const Entries incomplete{{entry_key("by_name_tag", {"n", {}}), false}};
  EXPECT_EQ(entries_of("by_name_tag", R"("name":"n")"), incomplete);
  EXPECT_EQ(entries_of("by_name_tag", R"("name":"n","tags":[])"), incomplete);
  EXPECT_EQ(entries_of("by_size", R"("part":{},"line":{"start":{"x":2}})"),
            (Entries{{entry_key("by_size", {3, 2}), true}}));
}

}  // namespace
}  // namespace wakedb::testing
