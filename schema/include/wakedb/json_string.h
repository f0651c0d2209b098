#pragma once

#include <string>
#include <string_view>

namespace wakedb {

/// Appends `text` as a JSON string. Control characters are escaped, and bytes that are not UTF-8
/// become U+FFFD.
void append_json_string(std::string& out, std::string_view text);

namespace detail {

/// Whether the text is one JSON value in UTF-8, on one line.
bool is_json(std::string_view text);

}  // namespace detail

}  // namespace wakedb
