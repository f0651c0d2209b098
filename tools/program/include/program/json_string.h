#pragma once

#include <wakedb/json.h>

#include <string>
#include <string_view>

namespace wakedb::program {

/// Any text as a JSON string, with its quotes.
inline std::string json_string(std::string_view text) {
  std::string json;
  append_json_string(json, text);
  return json;
}

}  // namespace wakedb::program
