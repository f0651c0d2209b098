#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace wakedb::cli {

struct CsvCell {
  std::string text;
  bool quoted = false;
};

/// Cuts a stream of any bytes into records of cells, as RFC 4180 does, holding one at a time.
///
/// A line may end in LF, CRLF or CR. Spaces may stand around a quoted cell, and a quote within an
/// unquoted one is text. In a quoted cell, a line break of the kind that ended the first record
/// reads as LF, so that converting a file's line endings does not change its values.
class CsvReader {
 public:
  /// Appends some bytes, or returns false at the end.
  using Source = std::function<bool(std::string&)>;

  static constexpr std::size_t most_columns = std::size_t{1} << 16;

  CsvReader(Source source, char delimiter, std::uint64_t first_line = 1);

  /// Reads the next record, which has at least one cell. False at the end. Throws
  /// ErrorCode::invalid_argument or limit_exceeded, naming line and column but quoting no input,
  /// after which it must not be called again.
  bool next(std::vector<CsvCell>& cells);

  /// Where the last record began.
  std::uint64_t line() const { return record_line_; }

 private:
  static constexpr int end_of_input = -1;

  void read_cell(CsvCell& cell);
  void read_quoted(std::string& text);
  void read_until(char stop, std::string& text);
  std::string_view take_line_break();
  int peek();
  bool take(char wanted);
  [[noreturn]] void refuse(std::string_view problem) const;

  Source source_;
  char delimiter_;
  std::string buffer_;
  std::size_t at_ = 0;
  std::string_view own_line_break_;
  std::uint64_t line_;
  std::uint64_t record_line_;
  std::size_t record_bytes_ = 0;
  std::size_t column_ = 1;
};

}  // namespace wakedb::cli
