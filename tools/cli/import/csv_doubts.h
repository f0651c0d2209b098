#pragma once

#include <wakedb/schema.h>

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "import/csv_reader.h"

namespace wakedb::cli {

/// Whether a record looks like the rule that a table printed for people has under its header.
bool looks_like_rule(const std::vector<CsvCell>& cells);

/// Whether it looks like the "(2 rows)" under such a table, of which `rows` have been read.
bool looks_like_row_count(const std::vector<CsvCell>& cells, std::uint64_t rows);

/// Tells whether a file may be in the text format of PostgreSQL or MySQL. Those programs double a
/// backslash, so a single one that begins none of their escapes shows that it is not.
class EscapeWatch {
 public:
  /// Takes note of a cell that is not in quotes.
  void add(const FieldDef& field, std::string_view text, std::uint64_t line, std::size_t column);

  /// After the last cell, throws ErrorCode::invalid_argument if the file can be read both ways.
  void check() const;

 private:
  std::uint64_t first_line_ = 0;
  std::size_t first_column_ = 0;
  bool ruled_out_ = false;
};

}  // namespace wakedb::cli
