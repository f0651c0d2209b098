#pragma once

#include <wakedb/row.h>

#include <string>
#include <string_view>
#include <vector>

namespace wakedb::cli {

/// The JSON of each top-level field of a row, by FieldDef::id, with each `time` as text. It is
/// empty for a field that is absent, and "(secret)" for one that `hide` leaves out, whether or not
/// that is set.
std::vector<std::string> field_texts(const Row& row, Hide hide);

/// One of those as a table shows it: a string loses its quotes, unless that would hide something.
std::string without_quotes(std::string_view text);

}  // namespace wakedb::cli
