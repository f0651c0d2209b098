#include "import/cell_value.h"

#include <fmt/format.h>
#include <wakedb/json.h>

#include <algorithm>
#include <array>

#include "program/json_parts.h"

namespace wakedb::cli {
namespace {

constexpr std::size_t none = std::string_view::npos;
constexpr std::string_view digits = "0123456789";
constexpr std::array<std::string_view, 6> spaces{" ", "\t", "\r", "\n", "\u00A0", "\u202F"};

[[noreturn]] void refuse(const std::string& problem) {
  throw Error(ErrorCode::invalid_argument, problem);
}

void replace_all(std::string& text, std::string_view from, std::string_view to) {
  for (std::size_t at = text.find(from); at != none; at = text.find(from, at + to.size())) {
    text.replace(at, from.size(), to);
  }
}

// Whether it is one to three digits, and then groups of three that each follow `separator`.
bool is_grouped(std::string_view number, char separator) {
  const std::size_t first = number.find_first_not_of(digits);
  if (first == 0 || first > 3 || number[0] == '0') return false;
  for (number.remove_prefix(first); !number.empty(); number.remove_prefix(4)) {
    if (number.size() < 4 || number[0] != separator) return false;
    if (number.substr(1, 3).find_first_not_of(digits) != none) return false;
  }
  return true;
}

// The decimal mark that an unsigned number shows by itself, or 0 if it has none.
char decimal_mark_of(std::string_view number, bool points_may_group, std::string_view subject) {
  const std::size_t last = number.find_last_of(".,");
  if (last == none) return 0;
  const char mark = number[last];
  if (number.find(mark) != last) return 0;
  if (is_grouped(number, mark) && (mark == ',' || points_may_group)) {
    refuse(fmt::format(R"({} is ambiguous: the "{}" may mark decimals or thousands; )"
                       "say which marks decimals with --decimal point or --decimal comma",
                       subject, mark));
  }
  return mark;
}

// The number as JSON writes it. What is no number comes back as it was, for the field to refuse.
std::string plain_number(std::string_view text, bool whole, NumberStyle style,
                         std::string_view subject) {
  constexpr std::size_t longest_styled_bytes = 400;
  if (text.find_first_not_of(digits) == none || text.size() > longest_styled_bytes) {
    return std::string(text);
  }
  std::string number(text);
  replace_all(number, "\u2212", "-");
  for (const std::string_view gap : {"\u00A0", "\u202F", "\u2019", "'"})
    replace_all(number, gap, " ");
  const std::string sign = number.substr(0, number[0] == '-' || number[0] == '+' ? 1 : 0);
  number.erase(0, sign.size());
  if (whole && number.find_first_of("eE") != none && number.find_first_of(digits) == 0) {
    refuse(
        fmt::format("{} is no plain whole number, and a spreadsheet may have rounded it; "
                    "export the column with all its digits",
                    subject));
  }
  const char mark = style.decimal_mark != 0
                        ? style.decimal_mark
                        : decimal_mark_of(number, whole || style.points_may_group, subject);
  const std::size_t point = mark != 0 ? number.find(mark) : none;
  std::string integer = number.substr(0, point);
  if (const std::size_t at = integer.find_first_of(" .,"); at != none) {
    const char separator = integer[at];
    if (!is_grouped(integer, separator)) {
      refuse(fmt::format("{} is not a number{}", subject,
                         style.decimal_mark != 0 ? " with the mark that --decimal gives" : ""));
    }
    std::erase(integer, separator);
  }
  return sign + integer + (point != none ? "." + number.substr(point + 1) : "");
}

std::string plain_name(const EnumDef& enumeration, std::string_view text) {
  std::vector<std::string_view> alike;
  const std::string wanted = folded(text);
  for (const EnumDef::Member& member : enumeration.members) {
    if (member.name == text) return member.name;
    if (folded(member.name) == wanted) alike.emplace_back(member.name);
  }
  return std::string(alike.size() == 1 ? alike[0] : text);
}

std::string plain_scalar(const FieldDef& field, std::string_view text, NumberStyle style,
                         bool secret) {
  if (field.kind == Kind::bytes) return std::string(text);
  if (field.enumeration != nullptr) return plain_name(*field.enumeration, text);
  if (field.kind == Kind::boolean) {
    const std::string word = folded(text);
    return word == "yes" ? "true" : word == "no" ? "false" : std::string(text);
  }
  constexpr std::size_t longest_quoted_bytes = 40;
  const bool is_quotable = !secret && text.size() <= longest_quoted_bytes;
  return plain_number(text, field.kind != Kind::float32 && field.kind != Kind::float64, style,
                      is_quotable ? text : "the value");
}

}  // namespace

std::string_view trimmed(std::string_view text) {
  for (std::size_t size = none; size != text.size();) {
    size = text.size();
    for (const std::string_view space : spaces) {
      if (text.starts_with(space)) text.remove_prefix(space.size());
      if (text.ends_with(space)) text.remove_suffix(space.size());
    }
  }
  return text;
}

std::string folded(std::string_view name) {
  std::string result;
  for (name = trimmed(name); !name.empty(); name.remove_prefix(1)) {
    const char c = name[0];
    if (name.starts_with("\u00A0")) {
      name.remove_prefix(1);
    } else if (std::string_view(" _-\t\r\n").find(c) == none) {
      result += c >= 'A' && c <= 'Z' ? static_cast<char>(c | 0x20) : c;
    }
  }
  return result;
}

bool looks_rounded(std::string_view text) {
  const std::size_t mark = text.find("E+");
  return mark != none && text.size() == mark + 4 && text.find_first_of(digits) == 0 &&
         (mark == 1 || text[1] == '.' || text[1] == ',') &&
         text.find_first_not_of("0123456789.,") == mark &&
         text.find_first_not_of(digits, mark + 2) == none;
}

bool is_plain_text(const FieldDef& field) {
  return field.kind == Kind::string && !field.json && !field.vector;
}

void append_cell_json(std::string& out, const FieldDef& field, std::string_view text,
                      NumberStyle style, bool secret) {
  if (is_plain_text(field)) return append_json_string(out, text);
  text = trimmed(text);
  if (field.json || field.vector || field.object != nullptr) {
    if (!program::is_one_json_value(text) || (field.vector && text[0] != '[' && text != "null")) {
      refuse(fmt::format("expected {}", field.vector ? R"(a JSON array, such as ["a","b"] or [1,2])"
                                        : field.json ? "one JSON value"
                                                     : "a JSON object"));
    }
    out += text;
    return;
  }
  const std::string plain = plain_scalar(field, text, style, secret);
  // Trying it here lets the caller name the column.
  std::string storage;
  if (secret && !field.secret) {
    FieldDef hidden = field;
    hidden.secret = true;
    parse_text(hidden, plain, storage);
  } else {
    parse_text(field, plain, storage);
  }
  append_json_string(out, plain);
}

}  // namespace wakedb::cli
