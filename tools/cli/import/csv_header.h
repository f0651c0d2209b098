#pragma once

#include <wakedb/schema.h>

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "import/csv_reader.h"
#include "import/file_options.h"

namespace wakedb::cli {

/// A line at the beginning of a file.
struct LinePlace {
  std::size_t offset = 0;
  std::uint64_t line = 1;
};

/// Where a CSV file's table begins.
struct HeaderPlace : LinePlace {
  char delimiter = ',';
  /// The lines above it that hold text, other than Excel's `sep=` line.
  std::vector<LinePlace> titles = {};
};

/// Finds the header in the beginning of a file. Unless the user has given its line, that is the
/// first line that names every field of the primary key, or else the one that names most fields.
/// Throws ErrorCode::invalid_argument if no line names a field.
HeaderPlace find_header(std::string_view beginning, const TableDef& table,
                        const FileOptions& options);

/// The cells of the record that begins `text`. A stray quote counts as text, so any line has some.
std::vector<CsvCell> first_record(std::string_view text, char delimiter,
                                  const FileOptions& options);

/// A header's cells, each at the position of the column that it names.
std::vector<CsvCell> aligned_header(std::vector<CsvCell> cells, const FileOptions& options);

/// A column that gives a field.
struct CsvColumn {
  std::size_t position = 0;
  FieldPath field;
};

/// The columns of a header, without those that have no name or are skipped. Throws
/// ErrorCode::invalid_argument, naming line and column, unless each names one field of its own and
/// the whole primary key is there.
std::vector<CsvColumn> match_columns(const std::vector<CsvCell>& header, std::uint64_t line,
                                     const TableDef& table, const FileOptions& options);

}  // namespace wakedb::cli
