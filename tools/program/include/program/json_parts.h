#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace wakedb::program {

// These take JSON apart one level at a time, and leave each value as its own text, so that numbers
// stay exact. The views point into the argument, whose structure must be sound: it comes from
// JsonInput or from the library. Bad UTF-8 or a bad escape throws ErrorCode::invalid_argument.

struct JsonMember {
  std::string name;
  std::string_view value;
};

/// In order, repeats included.
std::vector<JsonMember> json_members(std::string_view object);
std::vector<std::string_view> json_elements(std::string_view array);
/// The content of a string, without quotes and escapes.
std::string json_unquoted(std::string_view quoted);

// These two take any bytes at all.

bool is_utf8(std::string_view text);
/// Whether `text` stands as exactly one value among others, with no space around it. What is inside
/// that value may still be invalid.
bool is_one_json_value(std::string_view text);

}  // namespace wakedb::program
