#pragma once

#include <wakedb/json_string.h>

#include <string>
#include <string_view>

namespace wakedb::detail {

/// A user's text in double quotes, for a message, escaped so that a terminal only shows it.
inline std::string in_quotes(std::string_view text) {
  std::string quoted;
  append_json_string(quoted, text);
  return quoted;
}

}  // namespace wakedb::detail
