#pragma once

#include <cstddef>
#include <string_view>

namespace wakedb::detail {

bool is_utf8(std::string_view text);

/// The length of the character that begins `text`, or 0 if that is not UTF-8.
std::size_t utf8_character_bytes(std::string_view text);

}  // namespace wakedb::detail
