#include "import/cell_value.h"

#include <fmt/format.h>
#include <wakedb/clock.h>
#include <wakedb/json.h>
#include <wakedb/limits.h>

#include <charconv>

#include "import/field_names.h"
#include "program/json_parts.h"
#include "program/text_parts.h"
#include "refuse.h"

namespace wakedb::cli {
namespace {

std::string plain_name(const EnumDef& enumeration, std::string_view text) {
  std::vector<std::string_view> alike;
  const std::string wanted = folded(text);
  for (const EnumDef::Member& member : enumeration.members) {
    if (member.name == text) return member.name;
    if (folded(member.name) == wanted) alike.emplace_back(member.name);
  }
  return std::string(alike.size() == 1 ? alike[0] : text);
}

std::string plain_bool(std::string_view text) {
  const std::string word = folded(text);
  if (word == "yes" || word == "y" || word == "t" || text == "1.0") return "true";
  if (word == "no" || word == "n" || word == "f" || text == "0.0") return "false";
  return std::string(text);
}

// PostgreSQL writes bytes as \x and hexadecimal digits, which no base64 can be taken for.
std::string plain_bytes(const FieldDef& field, std::string_view text) {
  if (!text.starts_with("\\x") || text.size() % 2 != 0) return std::string(text);
  std::string bytes;
  for (const char* at = text.data() + 2; at != text.data() + text.size(); at += 2) {
    unsigned char byte = 0;
    if (std::from_chars(at, at + 2, byte, 16).ptr != at + 2) return std::string(text);
    bytes += static_cast<char>(byte);
  }
  std::string base64;
  append_text(base64, field, bytes);
  return base64;
}

std::string plain_scalar(const FieldDef& field, const CellText& cell, NumberReader& numbers) {
  const std::string_view text = program::trimmed(cell.text);
  if (field.kind == Kind::bytes) return plain_bytes(field, text);
  if (field.enumeration != nullptr) return plain_name(*field.enumeration, text);
  if (field.kind == Kind::boolean) return plain_bool(text);
  if (field.time_places && (text.find(':') != text.npos || parse_time(text))) {
    return std::string(text);
  }
  constexpr std::size_t longest_quoted_bytes = 40;
  const bool is_quotable = !cell.secret && text.size() <= longest_quoted_bytes;
  return numbers.plain({.text = text,
                        .whole = field.kind != Kind::float32 && field.kind != Kind::float64,
                        .line = cell.line,
                        .subject = is_quotable ? text : "the value"});
}

// Whether it is a list or a dict with a quote or a word that Python has and JSON does not.
bool is_python_literal(std::string_view text) {
  if (!text.starts_with('[') && !text.starts_with('{')) return false;
  for (bool in_string = false; !text.empty(); text.remove_prefix(1)) {
    if (text[0] == '"') {
      in_string = !in_string;
    } else if (in_string) {
      if (text[0] == '\\' && text.size() > 1) text.remove_prefix(1);
    } else if (text[0] == '\'' || text.starts_with("True") || text.starts_with("False") ||
               text.starts_with("None")) {
      return true;
    }
  }
  return false;
}

}  // namespace

bool is_plain_text(const FieldDef& field) {
  return field.kind == Kind::string && !field.json && !field.vector;
}

void append_scalar_json(std::string& out, const FieldDef& field, const CellText& cell,
                        NumberReader& numbers) {
  const std::string plain = plain_scalar(field, cell, numbers);
  // Trying it here lets the caller name the column.
  try {
    FieldDef tried = field;
    tried.secret = cell.secret;
    std::string storage;
    parse_text(tried, plain, storage);
  } catch (const Error& error) {
    if (plain.find_first_of("0123456789") != std::string::npos) throw;
    refuse(fmt::format("{}; if it stands for an absent value, name it with --null", error.what()));
  }
  append_json_string(out, plain);
}

void append_cell_json(std::string& out, const FieldDef& field, const CellText& cell,
                      NumberReader& numbers) {
  if (field.json || field.vector || field.kind >= Kind::structure) {
    const std::string_view text = program::trimmed(cell.text);
    if (is_python_literal(text)) {
      refuse(
          "this is how Python prints a value, and JSON is needed, with double quotes and with "
          "true, false and null; write the column with json.dumps");
    }
    if (!program::is_one_json_value(text) || (field.vector && text[0] != '[' && text != "null")) {
      refuse(fmt::format("expected {}", field.vector ? R"(a JSON array, such as ["a","b"] or [1,2])"
                                        : field.json ? "one JSON value"
                                                     : "a JSON object"));
    }
    out += text;
    return;
  }
  // Bytes may take two characters each.
  if (cell.text.size() > limits::row_bytes * (field.kind == Kind::bytes ? 2 : 1)) {
    throw Error(ErrorCode::limit_exceeded,
                fmt::format("the row is over the limit of {} bytes", limits::row_bytes));
  }
  if (is_plain_text(field)) return append_json_string(out, cell.text);
  append_scalar_json(out, field, cell, numbers);
}

}  // namespace wakedb::cli
