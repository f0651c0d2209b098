#include "row_samples.h"

#include <fmt/format.h>
#include <wakedb/json.h>

#include <array>
#include <bit>
#include <cmath>
#include <cstdint>

namespace wakedb::testing {
namespace {

using Random = std::mt19937_64;

template <typename Float>
std::string float_json(Float number) {
  return fmt::format(fmt::runtime(std::isfinite(number) ? "{}" : "\"-Infinity\""), number);
}

std::string random_text(Random& random) {
  static constexpr std::array pieces = {"a",    "plain words", "\\u0000", "\\n",     "\\\"",
                                        "\\\\", "é",           "😀",      "\\u009b", "\\u007f"};
  std::string text;
  for (auto count = random() % 6; count > 0; --count) text += pieces.at(random() % pieces.size());
  return text;
}

std::string random_object(const ObjectDef& object, Random& random, int depth);

std::string random_value(const FieldDef& field, Random& random, int depth) {
  const std::uint64_t bits = random() >> (random() % 2 == 0 ? 0 : random() % 64);
  if (field.object != nullptr) return random_object(*field.object, random, depth + 1);
  if (field.json)
    return fmt::format(R"({{ "a {}": [{}0.10, null] }})", random_text(random), bits | 1);
  switch (field.kind) {
    case Kind::string:
      return fmt::format("\"{}{}\"", field.secret ? "s3cr3t" : "", random_text(random));
    case Kind::bytes:
      return '"' + repeated("AP8/", bits % 3) + std::array{"", "AA==", "//8="}.at(random() % 3) +
             '"';
    case Kind::boolean:
      return bits % 2 == 0 ? "true" : "false";
    case Kind::float32:
      return float_json(std::bit_cast<float>(static_cast<std::uint32_t>(bits)));
    case Kind::float64:
      return float_json(std::bit_cast<double>(bits));
    case Kind::int64:
      return std::to_string(static_cast<std::int64_t>(bits));
    case Kind::uint64:
      return std::to_string(bits);
    default:
      return std::to_string(bits % 9);
  }
}

std::string random_object(const ObjectDef& object, Random& random, int depth) {
  std::string members;
  for (const FieldDef& field : object.fields) {
    if (field.name != "id" && (random() % 2 == 0 || depth > 3)) continue;
    members += fmt::format("{}\"{}\": ", members.empty() ? "" : ", ", field.name);
    if (!field.vector) {
      members += random_value(field, random, depth);
      continue;
    }
    members += '[';
    for (auto count = random() % 4; count > 0; --count) {
      members += random_value(field, random, depth) + (count > 1 ? "," : "");
    }
    members += ']';
  }
  return '{' + members + '}';
}

}  // namespace

Schema schema_of(std::string_view declarations) {
  return Schema::parse("include \"wakedb.fbs\";\n" + std::string(declarations));
}

const TableDef& things() {
  static const Schema schema = schema_of(R"(
    enum Color : byte { Black = -1, Red, Green }
    enum Access : ubyte (bit_flags) { Read, Write }
    struct Point { tag: byte; x: double; }
    struct Line { on: bool; start: Point; }
    table Part { name: string; key: string (secret); parts: [Part]; part: Part; size: int = 3; }
    table Thing (stored: "things", primary_key: "id",
        index: "by_tag=tags; by_name_tag=name,tags; by_part=parts.name; by_size=part.size,line.start.x") {
      id: string; name: string; flag: bool; count: int = 5; point: Point; parts: [Part];
      i8: byte; u8: ubyte; i16: short; u32: uint; i64: long; u64: ulong; f32: float; f64: double;
      maybe: int = null; color: Color; access: Access; blob: [ubyte]; doc: string (json);
      line: Line; points: [Point]; part: Part; tags: [string]; numbers: [long]; flags: [bool];
      colors: [Color]; token: string (secret); pin: int (secret); vault: Part (secret);
      bulk: string (event_omit); old: int (deprecated);
    })");
  return schema.table("things");
}

RowBuffer thing(std::string_view members) {
  return row_from_json(things(),
                       fmt::format(R"({{"id":"k"{}{}}})", members.empty() ? "" : ",", members));
}

std::string random_thing(Random& random) { return random_object(*things().object, random, 0); }

std::string mutated(std::string_view bytes, Random& random) {
  std::string result(bytes);
  if (random() % 8 == 0) return result.substr(0, random() % result.size());
  for (auto count = 1 + random() % 3; count > 0; --count) {
    char& byte = result[random() % result.size()];
    byte = random() % 2 == 0 ? static_cast<char>(random()) : bytes[random() % bytes.size()];
  }
  return result;
}

std::string repeated(std::string_view text, std::size_t times) {
  std::string result;
  for (; times > 0; --times) result += text;
  return result;
}

}  // namespace wakedb::testing
