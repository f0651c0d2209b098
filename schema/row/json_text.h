#pragma once

#include <string>
#include <string_view>

#include "row/refusal.h"

/// JSON as text, for `json` fields. simdjson cannot do this: it checks a number only by converting
/// it, which refuses big ones, and it allocates.
namespace wakedb::detail {

/// Throws, naming the place, unless UTF-8 `text` is exactly one value within limits::nesting_depth.
void require_json(const TableDef& table, const Place& place, std::string_view text);

/// Appends valid JSON without its white space. Tokens keep their text, except that DEL and C1
/// control characters are escaped.
void append_minified_json(std::string& out, std::string_view text);

}  // namespace wakedb::detail
