#pragma once

#include <string>
#include <string_view>

namespace wakedb {

/// Appends `text` as a JSON string. Control characters are escaped, and bytes that are not UTF-8
/// become U+FFFD.
void append_json_string(std::string& out, std::string_view text);

}  // namespace wakedb
