#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "sql/connection.h"

namespace wakedb::testing {

/// The rows that the statements give, with a bar between cells. Text is in single quotes.
inline std::vector<std::string> rows_of(const sql::Connection& connection, std::string_view text) {
  std::vector<std::string> rows;
  while (std::optional<sql::Statement> statement = connection.prepare(text)) {
    for (sqlite3_stmt* handle = statement->handle(); statement->step();) {
      std::string& row = rows.emplace_back();
      for (int column = 0; column < sqlite3_column_count(handle); ++column) {
        const char* quote = sqlite3_column_type(handle, column) == SQLITE_TEXT ? "'" : "";
        const auto* cell = reinterpret_cast<const char*>(sqlite3_column_text(handle, column));
        row.append(column > 0 ? "|" : "").append(quote).append(cell ? cell : "NULL").append(quote);
      }
    }
  }
  return rows;
}

}  // namespace wakedb::testing
