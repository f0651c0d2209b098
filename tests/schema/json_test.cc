#include <gtest/gtest.h>
#include <wakedb/json.h>

#include "row_samples.h"
#include "support/errors.h"
#include "support/files.h"
#include "support/seed.h"

namespace wakedb::testing {
namespace {

using namespace std::string_literals;

std::string json_of(const RowBuffer& row, Hide hide = Hide::nothing) {
  return to_json(row.row(), hide);
}

::testing::AssertionResult prints(const std::string& name, const std::string& given,
                                  const std::string& expected) {
  const std::string label = '"' + name + "\":";
  const std::string json = json_of(thing(label + given));
  if (json.find(label + expected + ',') != std::string::npos) return ::testing::AssertionSuccess();
  return ::testing::AssertionFailure() << json;
}

::testing::AssertionResult keeps(const std::string& name, const std::string& text) {
  return prints(name, text, text);
}

::testing::AssertionResult refused(std::string_view members,
                                   std::initializer_list<std::string_view> words) {
  return throws(invalid, words, [&] { thing(members); }) << " for " << members;
}

std::string message_for(std::string_view members) {
  try {
    thing(members);
  } catch (const Error& error) {
    return error.what();
  }
  return {};
}

void expect_round_trip(const RowBuffer& row) {
  verify_row(row.row());
  const std::string json = json_of(row);
  const RowBuffer again = row_from_json(*row.row().table, json);
  EXPECT_TRUE(equal(row.row(), again.row())) << json;
  EXPECT_EQ(json_of(again), json);
}

TEST(Json, PrintsEveryScalarAndNothingAbsentOrHidden) {
  const std::string scalars =
      R"({"id":"k","flag":false,"count":5,"i8":0,"u8":0,"i16":0,"u32":0,"i64":0,"u64":0,)"
      R"("f32":0.0,"f64":0.0,"color":"Red","access":0)";
  const RowBuffer row = thing(R"("name":null,"count":null,"token":"t","bulk":"b")");
  EXPECT_EQ(json_of(row), scalars + R"(,"token":"t","pin":0,"bulk":"b"})");
  EXPECT_EQ(json_of(row, Hide::secrets), scalars + R"(,"bulk":"b"})");
  EXPECT_EQ(json_of(row, Hide::for_events), scalars + "}");
  EXPECT_TRUE(json_of(thing(R"("old":0)")).ends_with(R"("old":0})"));
  EXPECT_TRUE(prints("line", R"({"start":{"x":1}})", R"({"on":false,"start":{"tag":0,"x":1.0}})"));
}

TEST(Json, NumbersAreExact) {
  EXPECT_TRUE(keeps("i64", "-9223372036854775808"));
  EXPECT_TRUE(keeps("u64", "18446744073709551615"));
  for (const char* text : {"1e-20", "-0.0", "5e-324", "1.7976931348623157e+308", "\"NaN\"",
                           "\"Infinity\"", "\"-Infinity\""}) {
    EXPECT_TRUE(keeps("f64", text));
  }
  EXPECT_TRUE(keeps("f32", "0.1"));
  // Going through a double would round this twice, down to 1.
  EXPECT_TRUE(prints("f32", "1.00000005960464477539062500001", "1.0000001"));
  EXPECT_TRUE(prints("i64", "9007199254740993.0", "9007199254740993"));
  EXPECT_TRUE(prints("i16", "1e3", "1000"));
  EXPECT_TRUE(prints("i16", "-1200E-2", "-12"));
  EXPECT_TRUE(prints("u8", "-0.0", "0"));
}

TEST(Json, ScalarsMayBeQuoted) {
  EXPECT_TRUE(prints("i8", "\"+7\"", "7"));
  EXPECT_TRUE(prints("f64", "\"2.5\"", "2.5"));
  EXPECT_TRUE(prints("flag", "\"TRUE\"", "true"));
}

TEST(Json, EnumsPrintByNameWhereTheyHaveOne) {
  EXPECT_TRUE(prints("colors", R"([-1,"Green",9])", R"(["Black","Green",9])"));
  EXPECT_TRUE(prints("access", "3", "\"Read Write\""));
  EXPECT_TRUE(keeps("access", "\"Write\""));
  EXPECT_TRUE(keeps("access", "5"));
}

TEST(Json, AJsonFieldLosesOnlyItsWhiteSpace) {
  EXPECT_TRUE(prints(
      "doc",
      "{ \"z\" : [1.0, 1e-20,\n123456789012345678901234567890] , \"a b\\\" \":\"\\u0041\" } ",
      R"({"z":[1.0,1e-20,123456789012345678901234567890],"a b\" ":"\u0041"})"));
  for (const char* text : {"\"text\"", "1e400", "false", "[]"}) EXPECT_TRUE(keeps("doc", text));
  EXPECT_TRUE(prints("doc", "\"\x7F\xC2\x9B\xC2\xA0\"", "\"\\u007f\\u009b\xC2\xA0\""));
}

TEST(Json, StringsAreSafeOnATerminal) {
  std::string out;
  append_json_string(out, "plain text\x1B[\0\n\"\\\x7F\xC2\x9B é😀\xFF\xE2\x82"s);
  EXPECT_EQ(out, R"("plain text\u001b[\u0000\n\"\\\u007f\u009b é😀���")");
}

TEST(Json, BadValuesAreRefusedByName) {
  for (const char* bad : {"1.5", "1e400", "1e-400", "9223372036854775808", "1.0000000000000000001",
                          "true", "\"\"", "[]", "{}", "01", "1.", "nul"}) {
    EXPECT_TRUE(refused("\"i64\":"s + bad, {"\"things\"", "\"i64\""}));
  }
  for (const char* bad : {"A", "AA=", "AB==", "A*AA", "AA==AA==", "===="}) {
    EXPECT_TRUE(refused(R"("blob":")"s + bad + '"', {"\"blob\"", "base64"}));
  }
  EXPECT_TRUE(refused(R"("u8":-1)", {"\"u8\"", "0 to 255"}));
  EXPECT_TRUE(refused(R"("f32":1e39)", {"\"f32\"", "range"}));
  EXPECT_TRUE(refused(R"("flag":2)", {"\"flag\"", "true or false"}));
  EXPECT_TRUE(refused(R"("name":7)", {"\"name\"", "a string"}));
  EXPECT_TRUE(refused(R"("tags":"a")", {"\"tags\"", "an array"}));
  EXPECT_TRUE(refused(R"("tags":["a",null])", {"\"tags[1]\""}));
  EXPECT_TRUE(refused(R"("color":"Gren")", {"\"color\"", "nearest is \"Green\""}));
  EXPECT_TRUE(
      refused(R"("parts":[{},{"nmae":1}])", {"\"parts[1]\"", "nmae", "nearest is \"name\""}));
  EXPECT_TRUE(refused(R"("point":{"x":null,"x":1})", {"\"point.x\"", "repeated"}));
  EXPECT_TRUE(refused("\"part\":{\"name\":\"a\xFF\"}", {"\"part.name\"", "UTF-8"}));
  EXPECT_TRUE(refused("\"doc\":[\"\xFF\"]", {"\"doc\"", "UTF-8"}));
  EXPECT_TRUE(refused("\"name\":\"\\\xFF\"", {"UTF-8"}));
  EXPECT_TRUE(refused(R"("name":"\ud800")", {"\"name\"", "escape"}));
  EXPECT_TRUE(refused(R"("name":"\udc00")", {"\"name\"", "escape"}));
  EXPECT_TRUE(refused(R"("doc":{"a":tru})", {"\"doc\"", "JSON"}));
}

TEST(Json, BrokenTextIsRefused) {
  for (const char* bad :
       {"", " ", "[]", "7", "{", R"({"id":"k")", R"({"id":"k",})", R"({"id":"k"}})",
        R"({"id":"k"} x)", R"({"id":"k"}{})", R"({"id":"k","doc":"a":1}})", R"({"id":"k","doc":{})",
        R"({"id":"k","doc":[})", R"({"id":"k","i8":1 2})", R"({"id":"k","doc":})",
        R"({"id":"k","tags":["a",]})", R"({"id" "k"})"}) {
    EXPECT_TRUE(throws(invalid, {"things"}, [&] { row_from_json(things(), bad); })) << bad;
  }
}

TEST(Json, MessagesHoldNoSecretNorControlCharacterNorLongText) {
  for (const char* members : {R"("pin":"s3cr3t")", R"("vault":{"size":"s3cr3t"})",
                              R"("vault":{"s3cr3t":1})", R"("token":["s3cr3t"])"}) {
    const std::string message = message_for(members);
    EXPECT_FALSE(message.empty());
    EXPECT_EQ(message.find("s3cr3t"), std::string::npos) << message;
  }
  const std::string hostile = R"("\u001b\u009b)" + std::string(100000, 'a') + '"';
  for (const std::string& members : {hostile + ":1", "\"color\":" + hostile}) {
    const std::string message = message_for(members);
    EXPECT_FALSE(message.empty());
    EXPECT_LT(message.size(), 400U);
    EXPECT_EQ(message.find_first_of("\x1B\x9B"), std::string::npos);
  }
}

TEST(Json, NestingStopsAtItsLimit) {
  const auto arrays = [](std::size_t n) {
    return thing("\"doc\":" + repeated("[", n) + repeated("]", n));
  };
  const auto tables = [](std::size_t n) {
    return thing(repeated("\"parts\":[{", n - 1) + repeated("}]", n - 1));
  };
  expect_round_trip(arrays(64));
  expect_round_trip(tables(64));
  for (const std::size_t depth : {65U, 600000U}) {
    EXPECT_TRUE(throws(ErrorCode::limit_exceeded, {"doc", "64"}, [&] { arrays(depth); }));
    EXPECT_TRUE(throws(ErrorCode::limit_exceeded, {"parts", "64"}, [&] { tables(depth); }));
  }
}

TEST(Json, APatchSetsAndClearsButKeepsTheKey) {
  const RowBuffer row = thing(R"("name":"a","count":1,"tags":["t"],"token":"s","part":{"size":1})");
  const RowBuffer patched =
      patch_from_json(row.row(), R"({"id":"k","name":null,"count":null,"part":{"name":"p"}})");
  EXPECT_EQ(json_of(patched), json_of(thing(R"("tags":["t"],"token":"s","part":{"name":"p"})")));
  EXPECT_EQ(json_of(patch_from_json(row.row(), "{}")), json_of(row));
  EXPECT_TRUE(throws(invalid, {"\"id\"", "primary key"},
                     [&] { patch_from_json(row.row(), R"({"id":"x"})"); }));
  EXPECT_TRUE(throws(invalid, {"\"id\"", "missing key"},
                     [&] { patch_from_json(row.row(), R"({"id":null})"); }));
}

TEST(Json, RandomRowsRoundTrip) {
  std::mt19937_64 random(seed());
  for (int round = rounds(1000, 100000); round > 0 && !HasFailure(); --round) {
    expect_round_trip(row_from_json(things(), random_thing(random)));
  }
}

TEST(Json, DamagedTextIsRefusedOrGivesASoundRow) {
  std::mt19937_64 random(seed());
  int passed = 0;
  for (int round = rounds(200, 20000); round > 0 && !HasFailure(); --round) {
    const std::string json = random_thing(random);
    for (int attempt = 0; attempt < 50; ++attempt) {
      const std::string damaged = mutated(json, random);
      std::optional<RowBuffer> row;
      try {
        row = row_from_json(things(), damaged);
      } catch (const Error&) {
        continue;
      }
      ++passed;
      expect_round_trip(*row);
      // As a json field, the same text meets a second, independent check of its syntax.
      EXPECT_NO_THROW(thing("\"doc\":" + damaged)) << damaged;
    }
  }
  EXPECT_GT(passed, 100);
}

// The object that begins `text`.
std::string_view first_object(std::string_view text) {
  int depth = 0;
  bool in_string = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '\\') {
      ++at;
    } else if (text[at] == '"') {
      in_string = !in_string;
    } else if (!in_string && text[at] == '{') {
      ++depth;
    } else if (!in_string && text[at] == '}' && --depth == 0) {
      return text.substr(0, at + 1);
    }
  }
  return text;
}

TEST(Json, EveryRowThatNomadWroteRoundTrips) {
  const Schema schema = Schema::load(data_path("nomad/orchestrator.fbs"));
  const std::string text = read_file(data_path("nomad/transactions.jsonl"));
  constexpr std::string_view put = R"({"put":")";
  int rows = 0;
  for (std::size_t at = text.find(put); at != std::string::npos; at = text.find(put, at)) {
    at += put.size();
    const TableDef& table = schema.table(text.substr(at, text.find('"', at) - at));
    const RowBuffer row =
        row_from_json(table, first_object(std::string_view(text).substr(text.find('{', at))));
    expect_round_trip(row);
    EXPECT_EQ(to_json(row.row()).find("s3cr3t-"), std::string::npos);
    ++rows;
  }
  EXPECT_EQ(rows, 219);
}

}  // namespace
}  // namespace wakedb::testing
