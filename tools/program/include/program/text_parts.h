#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace wakedb::program {

/// What lies between the separators, empty parts included, so there is always at least one. They
/// view `text`.
std::vector<std::string_view> split(std::string_view text, char separator);

/// `from` may not be empty.
void replace_all(std::string& text, std::string_view from, std::string_view to);

/// Without the spaces, tabs and line breaks around it, nor the no-break spaces and byte-order marks
/// that come with pasted text.
std::string_view trimmed(std::string_view text);

/// Only ASCII's letters change.
std::string lower_case(std::string_view text);

}  // namespace wakedb::program
