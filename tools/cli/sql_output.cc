#include "sql_output.h"

#include <fmt/format.h>
#include <wakedb/json.h>

#include <cmath>

#include "field_texts.h"
#include "parameters.h"
#include "program/csv.h"
#include "program/json_string.h"
#include "program/quantities.h"
#include "sql/attach.h"
#include "text_table.h"

namespace wakedb::cli {
namespace {

/// A value as wakedb's JSON has one of its kind.
std::string json_of(Kind kind, const Value& value) {
  std::string text;
  append_text(text, FieldDef{.name = {}, .kind = kind}, value);
  const auto* number = std::get_if<double>(&value.variant());
  return number != nullptr && std::isfinite(*number) ? text : program::json_string(text);
}

bool has_type(sqlite3_stmt* statement, int column, std::string_view type) {
  const char* declared = sqlite3_column_decltype(statement, column);
  return declared != nullptr && declared == type;
}

/// A cell as JSON, or empty for NULL.
std::string cell_json(sqlite3_stmt* statement, int column) {
  const int type = sqlite3_column_type(statement, column);
  if (type == SQLITE_NULL) return {};
  if (type == SQLITE_INTEGER) return std::to_string(sqlite3_column_int64(statement, column));
  if (type == SQLITE_FLOAT) return json_of(Kind::float64, sqlite3_column_double(statement, column));
  const auto* bytes = static_cast<const char*>(sqlite3_column_blob(statement, column));
  const std::string_view text(bytes,
                              static_cast<std::size_t>(sqlite3_column_bytes(statement, column)));
  if (type == SQLITE_BLOB) return json_of(Kind::bytes, text);

  // After a UNION, a column may hold other things than its type says.
  if (has_type(statement, column, sql::unsigned_column_type) &&
      std::to_string(program::parse_whole_number(text).value_or(0)) == text) {
    return std::string(text);
  }
  const bool is_json = has_type(statement, column, sql::json_column_type) && detail::is_json(text);
  return is_json ? std::string(text) : program::json_string(text);
}

std::vector<std::string> row_json(sqlite3_stmt* statement) {
  std::vector<std::string> cells(static_cast<std::size_t>(sqlite3_column_count(statement)));
  for (std::size_t at = 0; at < cells.size(); ++at)
    cells[at] = cell_json(statement, static_cast<int>(at));
  return cells;
}

void print_result_table(Output& output, sql::Statement& statement, bool has_row,
                        const std::vector<std::string>& names) {
  std::vector<TextTable::Column> columns;
  for (const std::string& name : names) {
    const int type =
        has_row ? sqlite3_column_type(statement.handle(), static_cast<int>(columns.size())) : 0;
    columns.push_back({name, Style::plain, type == SQLITE_INTEGER || type == SQLITE_FLOAT});
  }
  TextTable table(output, columns);
  std::size_t count = 0;
  for (; has_row; has_row = statement.step(), ++count) {
    std::vector<std::string> cells = row_json(statement.handle());
    for (std::string& cell : cells) cell = without_quotes(cell);
    table.add(std::move(cells));
  }
  table.flush();
  output.line(output.styled(Style::faint, program::counted(count, "row")));
}

}  // namespace

void print_result(Output& output, sql::Statement& statement, bool is_csv) {
  bool has_row = statement.step();
  const std::vector<std::string> names = statement.column_names();
  if (names.empty()) return;
  if (!is_csv && output.for_people()) return print_result_table(output, statement, has_row, names);
  if (is_csv) print_csv_line(output, program::csv_header(names));
  for (; has_row; has_row = statement.step()) {
    const std::vector<std::string> cells = row_json(statement.handle());
    if (is_csv) {
      program::CsvLine line;
      for (int column = 0; const std::string& cell : cells) {
        const bool is_json = has_type(statement.handle(), column++, sql::json_column_type);
        is_json && !cell.empty() ? line.add_text(cell) : line.add_json(cell);
      }
      print_csv_line(output, line.text());
      continue;
    }
    std::string json;
    for (std::size_t at = 0; at < cells.size(); ++at) {
      json.append(at == 0 ? "{" : ",").append(program::json_string(names[at])).append(":");
      json += cells[at].empty() ? "null" : cells[at];
    }
    output.line(json + '}');
  }
}

}  // namespace wakedb::cli
