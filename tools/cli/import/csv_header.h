#pragma once

#include <wakedb/schema.h>

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "import/csv_reader.h"

namespace wakedb::cli {

/// Where a CSV file's table begins.
struct HeaderPlace {
  std::size_t offset = 0;
  std::uint64_t line = 1;
  char delimiter = ',';
  /// How many lines above it hold text, other than Excel's `sep=` line.
  std::size_t title_lines = 0;
};

/// Finds the header in the beginning of a file: the first line that names every field of the
/// primary key, or else the one that names most fields. A `delimiter` of 0 is to be found too.
/// Throws ErrorCode::invalid_argument if no line names a field.
HeaderPlace find_header(std::string_view beginning, const TableDef& table, char delimiter);

/// A column that gives a field.
struct CsvColumn {
  std::size_t position = 0;
  FieldPath field;
};

/// The columns of a header, in the schema's order, without those that have no name or are
/// `skipped`. Throws ErrorCode::invalid_argument, naming line and column, unless each names one
/// field of its own and the whole primary key is there.
std::vector<CsvColumn> match_columns(const std::vector<CsvCell>& header, std::uint64_t line,
                                     const TableDef& table,
                                     const std::vector<std::string>& skipped);

}  // namespace wakedb::cli
