#pragma once

#include <wakedb/limits.h>

#include <cstddef>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace wakedb::program {

// These take JSON apart one level at a time, and leave each value as its own text, so that numbers
// stay exact. The views point into the argument, which is never copied. They check only the level
// that they take apart: a fault there, or bad UTF-8 anywhere, throws ErrorCode::invalid_argument,
// and nesting that no row could have throws limit_exceeded.

/// Deeper than any row that keeps to the limit: each table may lie in a vector, and the last may
/// hold a `json` field.
inline constexpr std::size_t deepest_json = 4 * limits::nesting_depth;

struct JsonMember {
  std::string name;
  std::string_view value;
};

/// In order, repeats included.
std::vector<JsonMember> json_members(std::string_view object);
std::vector<std::string_view> json_elements(std::string_view array);
/// The same without a list, for text that may have millions of parts.
void for_each_json_member(std::string_view object, const std::function<void(JsonMember)>& visit);
void for_each_json_element(std::string_view array,
                           const std::function<void(std::string_view)>& visit);
/// The content of a string, without quotes and escapes.
std::string json_unquoted(std::string_view quoted);

// These two take any bytes at all.

bool is_utf8(std::string_view text);
/// Whether `text` stands as exactly one value among others, with no space around it. What is inside
/// that value may still be invalid.
bool is_one_json_value(std::string_view text);

}  // namespace wakedb::program
