#pragma once

#include <span>
#include <string>
#include <string_view>

namespace wakedb::program {

/// One line of CSV as RFC 4180 has it, without its line break. All text is in quotes, which tells
/// an empty string from an absent value.
class CsvLine {
 public:
  /// Text that a spreadsheet would run as a formula gets an apostrophe before it.
  void add_text(std::string_view text);
  /// A number or a word as it is, or nothing for an absent value.
  void add_bare(std::string_view text);
  /// A string as its text, an object or an array as text, and anything else bare.
  void add_json(std::string_view json);

  const std::string& text() const { return text_; }

 private:
  std::string text_;
  bool is_begun_ = false;
};

/// Of several names, the first is in quotes and the others are bare if they can be. No other writer
/// does that, so it tells an import that apostrophes before formulas were added here.
std::string csv_header(std::span<const std::string> names);

/// Whether `text` is a formula with an apostrophe before it, as CsvLine writes one.
bool has_formula_guard(std::string_view text);

}  // namespace wakedb::program
