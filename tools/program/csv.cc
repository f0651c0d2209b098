#include "program/csv.h"

#include <algorithm>
#include <cctype>
#include <utility>

#include "program/json_parts.h"

namespace wakedb::program {
namespace {

// Spreadsheets may trim spaces first. Text with apostrophes of its own gets one more, so that
// taking one away always gives it back.
bool needs_formula_guard(std::string_view text) {
  const std::size_t first = text.find_first_not_of("' \t\r\n");
  return first != std::string_view::npos && std::string_view("=+-@").find(text[first]) != text.npos;
}

bool is_identifier(std::string_view name) {
  return !name.empty() && std::ranges::all_of(name, [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '_';
  });
}

}  // namespace

void CsvLine::add_text(std::string_view text) {
  add_bare(needs_formula_guard(text) ? "\"'" : "\"");
  for (const char letter : text) text_.append(letter == '"' ? 2 : 1, letter);
  text_ += '"';
}

void CsvLine::add_bare(std::string_view text) {
  if (std::exchange(is_begun_, true)) text_ += ',';
  text_ += text;
}

void CsvLine::add_json(std::string_view json) {
  if (json.starts_with('"')) return add_text(json_unquoted(json));
  json.starts_with('{') || json.starts_with('[') ? add_text(json) : add_bare(json);
}

std::string csv_header(std::span<const std::string> names) {
  CsvLine line;
  for (const std::string& name : names) {
    const bool is_marked = names.size() > 1 && &name == names.data();
    is_marked || !is_identifier(name) ? line.add_text(name) : line.add_bare(name);
  }
  return line.text();
}

bool has_formula_guard(std::string_view text) {
  return text.starts_with('\'') && needs_formula_guard(text);
}

}  // namespace wakedb::program
