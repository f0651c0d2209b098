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

/// printable(text), cut short with an ellipsis if it would take more than `columns`.
std::string clipped(std::string_view text, std::size_t columns);

}  // namespace wakedb::program
