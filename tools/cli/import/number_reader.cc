#include "import/number_reader.h"

#include <fmt/format.h>

#include "program/text_parts.h"
#include "refuse.h"

namespace wakedb::cli {
namespace {

constexpr std::size_t nowhere = std::string_view::npos;
constexpr std::string_view decimal_digits = "0123456789";
constexpr std::string_view choose_a_mark =
    "say which marks decimals with --decimal point or --decimal comma";

// Whether it is one to three digits, and then groups of three that each follow `separator`.
bool is_grouped(std::string_view number, char separator) {
  const std::size_t first = number.find_first_not_of(decimal_digits);
  if (first == 0 || first > 3 || number[0] == '0') return false;
  for (number.remove_prefix(first); !number.empty(); number.remove_prefix(4)) {
    if (number.size() < 4 || number[0] != separator) return false;
    if (number.substr(1, 3).find_first_not_of(decimal_digits) != nowhere) return false;
  }
  return true;
}

// R keeps 15 digits, and writes a round number as 1e+05 or 2.5e+07 because that is shorter. One
// that was rounded to fit has a capital E, more digits, or a higher exponent.
bool is_round_number(std::string_view number) {
  constexpr std::size_t longest_mantissa = 5;
  const std::size_t mark = number.find("e+");
  return mark <= longest_mantissa && number.size() == mark + 4 && number.substr(mark + 2) < "15";
}

}  // namespace

std::string NumberReader::plain(const Number& number) {
  constexpr std::size_t longest_styled_bytes = 400;
  if (number.text.find_first_not_of(decimal_digits) == nowhere ||
      number.text.find_first_of(decimal_digits) == nowhere ||
      number.text.size() > longest_styled_bytes) {
    return std::string(number.text);
  }
  std::string digits(number.text);
  program::replace_all(digits, "\u2212", "-");
  for (const std::string_view gap : {"\u00A0", "\u202F", "\u2019", "'"}) {
    program::replace_all(digits, gap, " ");
  }
  const std::string sign = digits.substr(0, digits[0] == '-' || digits[0] == '+' ? 1 : 0);
  digits.erase(0, sign.size());
  if (number.whole && digits.find_first_of("eE") != nowhere &&
      digits.find_first_of(decimal_digits) == 0 && !is_round_number(digits)) {
    refuse(
        fmt::format("{} is no plain whole number, and a spreadsheet may have rounded it; "
                    "export the column with all its digits",
                    number.subject));
  }
  const char mark = decimal_mark_ != 0 ? decimal_mark_ : mark_in(digits, number);
  const std::size_t point = mark != 0 ? digits.find(mark) : nowhere;
  std::string integer = digits.substr(0, point);
  if (const std::size_t at = integer.find_first_of(" .,"); at != nowhere) {
    const char separator = integer[at];
    if (!is_grouped(integer, separator)) {
      refuse(fmt::format("{} is not a number{}", number.subject,
                         decimal_mark_ != 0 ? " with the mark that --decimal gives" : ""));
    }
    std::erase(integer, separator);
  }
  return sign + integer + (point != nowhere ? "." + digits.substr(point + 1) : "");
}

// The decimal mark that an unsigned number shows by itself, or 0 if it has none.
char NumberReader::mark_in(std::string_view digits, const Number& number) {
  const std::size_t last = digits.find_last_of(".,");
  if (last == nowhere) return 0;
  const char mark = digits[last];
  const bool is_repeated = digits.find(mark) != last;
  if (!is_repeated && is_grouped(digits, mark)) {
    if (mark == ',' || number.whole || points_may_group_) {
      refuse(fmt::format(R"({} is ambiguous: the "{}" may mark decimals or thousands; {})",
                         number.subject, mark, choose_a_mark));
    }
    if (doubtful_.empty()) doubtful_ = fmt::format("{} on line {}", number.subject, number.line);
  }
  if (mark == (is_repeated ? '.' : ',') && decimal_comma_line_ == 0) {
    decimal_comma_line_ = number.line;
  }
  if (!doubtful_.empty() && decimal_comma_line_ != 0) {
    refuse(fmt::format(R"({} is ambiguous: line {} shows that a "." may mark thousands; {})",
                       doubtful_, decimal_comma_line_, choose_a_mark));
  }
  return is_repeated ? '\0' : mark;
}

bool looks_rounded(std::string_view text) {
  const std::size_t mark = text.find("E+");
  return mark != nowhere && text.size() == mark + 4 && text.find_first_of(decimal_digits) == 0 &&
         (mark == 1 || text[1] == '.' || text[1] == ',') &&
         text.find_first_not_of("0123456789.,") == mark &&
         text.find_first_not_of(decimal_digits, mark + 2) == nowhere;
}

}  // namespace wakedb::cli
