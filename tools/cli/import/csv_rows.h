#pragma once

#include <wakedb/schema.h>

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "import/csv_doubts.h"
#include "import/csv_header.h"
#include "import/csv_reader.h"
#include "import/file_options.h"
#include "import/number_reader.h"

namespace wakedb::cli {

/// Reads a CSV file of any bytes as rows of a table, each as an object for RowEdit, with a member
/// for each column. Failures throw Error, with a message that begins with the line.
class CsvRows {
 public:
  /// Reads as far as the header. `table` must outlive it.
  CsvRows(const CsvReader::Source& source, const TableDef& table, FileOptions options);

  /// Refuses options that name a column which the header does not have.
  void check_named_columns() const;

  /// The next row, valid until the next call. Empty at the end, where what only the whole file can
  /// show is checked.
  std::optional<std::string_view> next();
  /// Where that row begins.
  std::uint64_t line() const { return reader_->line(); }

  /// A sentence for each thing that was left out without the user's asking, or may be misread.
  std::vector<std::string> remarks() const;

 private:
  bool is_key(const CsvColumn& column) const;
  bool holds_key(const std::vector<CsvCell>& cells) const;
  void check_title(const std::vector<CsvCell>& cells, std::uint64_t title_line) const;
  bool holds_no_row() const;
  bool is_decoration();
  void check_shape();
  bool quoted_empty_is_text() const;
  std::optional<std::string_view> text_of(const CsvColumn& column) const;
  void check_text(const CsvColumn& column, std::string_view text);
  void check_null_word(const CsvColumn& column, std::string_view text);
  bool is_guarded(const CsvColumn& column, std::string_view text) const;
  void build_object();

  const TableDef& table_;
  FileOptions options_;
  bool nulls_are_named_;
  HeaderPlace place_;
  std::optional<CsvReader> reader_;
  std::vector<CsvCell> header_;
  std::vector<CsvColumn> columns_;
  NumberReader numbers_{0, false};
  bool header_is_quoted_ = false;
  /// The header is quoted as program::csv_header() does it.
  bool is_own_export_ = false;
  bool cells_are_padded_ = false;
  bool has_row_numbers_ = false;
  bool has_rules_ = false;
  std::uint64_t rows_ = 0;
  std::optional<EscapeWatch> escapes_;
  // How many cells of NA and of NULL were read as text.
  std::map<std::string, std::uint64_t> null_words_;
  std::vector<CsvCell> cells_;
  std::string json_;
};

}  // namespace wakedb::cli
