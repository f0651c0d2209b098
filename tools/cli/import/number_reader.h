#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace wakedb::cli {

/// Reads the numbers of one file as people write them, with either decimal mark and with thousands
/// grouped or not. It remembers what the file has shown of its habits.
class NumberReader {
 public:
  /// `decimal_mark` is '.' or ',' if the user has said which it is, or else 0. With
  /// `points_may_group`, the file may come from a locale in which 1.234 is a thousand and more.
  NumberReader(char decimal_mark, bool points_may_group)
      : decimal_mark_(decimal_mark), points_may_group_(points_may_group) {}

  struct Number {
    std::string_view text;
    /// Its field is an integer.
    bool whole = false;
    std::uint64_t line = 0;
    /// What a message may call it.
    std::string_view subject;
  };

  /// The number as JSON writes it. What is no number comes back as it was, for the field to refuse.
  /// Throws ErrorCode::invalid_argument if it could mean two things, or shows that an earlier one
  /// could.
  std::string plain(const Number& number);

 private:
  char mark_in(std::string_view digits, const Number& number);

  char decimal_mark_;
  bool points_may_group_;
  /// The first number such as 1.250, with its line. Empty while there is none.
  std::string doubtful_;
  /// The first line with a number such as 7,5 or 1.000.000. 0 while there is none.
  std::uint64_t decimal_comma_line_ = 0;
};

/// Whether it reads like 1.23E+15, which is how a spreadsheet rounds a long number.
bool looks_rounded(std::string_view text);

}  // namespace wakedb::cli
