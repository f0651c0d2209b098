#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace wakedb::cli {

/// How a file protects the delimiters and line breaks within a cell.
enum class Quoting : std::uint8_t {
  double_quotes,  ///< As RFC 4180 has it.
  none,           ///< It does not, and a quote is text.
  backslashes,    ///< With escapes such as \t, as PostgreSQL and MySQL do in their text formats.
};

/// What those two write for an absent value.
inline constexpr std::string_view database_null = "\\N";

struct CsvDialect {
  char delimiter = ',';
  /// If it is not known, quotes are read as such, except where that could hide rows.
  std::optional<Quoting> quoting = {};
};

struct CsvCell {
  std::string text;
  /// The file marks it as a value, and not as a word for none: it is in quotes, or, in a file with
  /// backslashes, it is empty or has an escape.
  bool quoted = false;
};

/// Cuts a stream of any bytes into records of cells, holding one at a time.
///
/// A line may end in LF, CRLF or CR. Spaces may stand around a quoted cell, a quote within an
/// unquoted one is text, and a line break within quotes stays as it is.
class CsvReader {
 public:
  /// Appends some bytes, or returns false at the end.
  using Source = std::function<bool(std::string&)>;

  static constexpr std::size_t most_columns = std::size_t{1} << 16;

  CsvReader(Source source, CsvDialect dialect, std::uint64_t first_line = 1);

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
  void read_escaped(CsvCell& cell);
  void read_until(char stop, char other_stop, std::string& text);
  std::string_view take_line_break();
  int peek();
  bool take(char wanted);
  [[noreturn]] void refuse(std::string_view problem) const;

  Source source_;
  char delimiter_;
  std::optional<Quoting> quoting_;
  std::string buffer_;
  std::size_t at_ = 0;
  std::uint64_t line_;
  std::uint64_t record_line_;
  std::size_t record_bytes_ = 0;
  std::size_t column_ = 1;
};

}  // namespace wakedb::cli
