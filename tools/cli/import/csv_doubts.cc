#include "import/csv_doubts.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "import/cell_value.h"
#include "import/field_names.h"
#include "program/text_parts.h"
#include "refuse.h"

namespace wakedb::cli {

bool looks_like_rule(const std::vector<CsvCell>& cells) {
  std::ptrdiff_t dashes = 0;
  for (const CsvCell& cell : cells) {
    if (cell.quoted || cell.text.find_first_not_of("-+:| ") != std::string::npos) return false;
    dashes += std::ranges::count(cell.text, '-');
  }
  return dashes > 1;
}

bool looks_like_row_count(const std::vector<CsvCell>& cells, std::uint64_t rows) {
  if (cells.size() != 1 || cells[0].quoted) return false;
  const std::string_view text = program::trimmed(cells[0].text);
  if (!text.starts_with('(') || !text.ends_with(')')) return false;
  std::uint64_t count = 0;
  const auto [end, error] = std::from_chars(text.data() + 1, text.data() + text.size(), count);
  const std::string_view rest(end, text.data() + text.size());
  // psql translates the word, so in another language only the number gives it away.
  return error == std::errc() &&
         (rest.starts_with(" row") || (count == rows && rest.starts_with(' ')));
}

void EscapeWatch::add(const FieldDef& field, std::string_view text, std::uint64_t line,
                      std::size_t column) {
  // JSON has escapes of its own, which those programs would have doubled.
  const std::string_view escapes = is_plain_text(field) ? "\\0bfnrtv" : "\\";
  for (auto at = text.find('\\'); at != std::string_view::npos; at = text.find('\\', at + 2)) {
    if (at + 1 == text.size() || escapes.find(text[at + 1]) == std::string_view::npos) {
      ruled_out_ = true;
    } else if (first_line_ == 0) {
      first_line_ = line;
      first_column_ = column;
    }
  }
}

void EscapeWatch::check() const {
  if (first_line_ == 0 || ruled_out_) return;
  refuse(fmt::format(
      "line {}, column {}: a backslash may be text, or begin an escape as PostgreSQL and MySQL "
      "write them; read the escapes with --quoting backslash, or keep the backslashes with "
      "--quoting double",
      first_line_, first_column_));
}

}  // namespace wakedb::cli
