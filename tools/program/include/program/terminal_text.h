#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace wakedb::program {

/// `text` as one line that cannot steer a terminal. Control characters, those that reorder text and
/// bytes that are not UTF-8 become escapes such as \n, \u001b and \xff.
std::string printable(std::string_view text);

/// How many columns printable(text) takes.
std::size_t display_width(std::string_view text);

/// Whether a reader might not tell the two apart once they are printable(): they differ only in
/// spaces at the end, in characters that take no room, or in characters outside ASCII.
bool may_look_alike(std::string_view left, std::string_view right);

/// "U+0061 U+0301", for at most that many characters.
std::string code_points(std::string_view text, std::size_t most);

/// printable(text), cut short with an ellipsis if it would take more than `columns`.
std::string clipped(std::string_view text, std::size_t columns);

}  // namespace wakedb::program
