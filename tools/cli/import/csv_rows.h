#pragma once

#include <wakedb/schema.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "import/cell_value.h"
#include "import/csv_header.h"
#include "import/csv_reader.h"

namespace wakedb::cli {

/// What the user has said about a file. What is left unsaid is read from the file itself.
struct CsvOptions {
  char delimiter = 0;
  char decimal_mark = 0;
  /// Whether "" is an empty string, rather than absent.
  std::optional<bool> quoted_empty_is_text = {};
  std::vector<std::string> skipped_columns = {};
};

/// Reads a CSV file of any bytes as rows of a table, each as a JSON object. Failures throw Error,
/// with a message that begins with the line.
class CsvRows {
 public:
  /// Reads as far as the header. `table` must outlive it.
  CsvRows(const CsvReader::Source& source, const TableDef& table, const CsvOptions& options);

  /// The next row, valid until the next call. Empty at the end.
  std::optional<std::string_view> next();
  /// Where that row begins.
  std::uint64_t line() const { return reader_->line(); }

  const HeaderPlace& header_place() const { return place_; }

 private:
  bool holds_no_row() const;
  void check_shape() const;
  std::optional<std::string_view> text_of(const CsvColumn& column) const;
  void append_value(const CsvColumn& column, std::string_view text);
  void build_object();

  const TableDef& table_;
  HeaderPlace place_;
  std::optional<CsvReader> reader_;
  std::vector<CsvCell> header_;
  std::vector<CsvColumn> columns_;
  NumberStyle numbers_;
  bool quoted_empty_is_text_ = true;
  bool cells_are_padded_ = false;
  std::vector<CsvCell> cells_;
  std::string json_;
};

}  // namespace wakedb::cli
