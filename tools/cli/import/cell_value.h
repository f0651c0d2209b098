#pragma once

#include <wakedb/schema.h>

#include <string>
#include <string_view>

namespace wakedb::cli {

/// How a file writes its numbers.
struct NumberStyle {
  /// '.' or ',' if the user has said which is the decimal mark, or else 0.
  char decimal_mark = 0;
  /// The file may come from a locale in which 1.234 is a thousand and more.
  bool points_may_group = false;
};

/// Without the spaces, tabs, line breaks and no-break spaces around it.
std::string_view trimmed(std::string_view text);

/// In lower case, and without spaces, underscores and hyphens: for matching names as people type.
std::string folded(std::string_view name);

/// Whether it reads like 1.23E+15, which is how a spreadsheet rounds a long number.
bool looks_rounded(std::string_view text);

/// Whether a cell of this field is the value itself, so that its spaces count.
bool is_plain_text(const FieldDef& field);

/// Appends the text of a cell, which is UTF-8, as the JSON value of `field`. Throws
/// ErrorCode::invalid_argument if it does not fit or could mean two things. The message does not
/// quote a `secret` cell.
void append_cell_json(std::string& out, const FieldDef& field, std::string_view text,
                      NumberStyle style, bool secret);

}  // namespace wakedb::cli
