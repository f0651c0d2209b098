#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace wakedb::autoscale {

/// The words of each line that has any, which point into `text`.
std::vector<std::vector<std::string_view>> words_by_line(std::string_view text);

/// The words of a command. Single or double quotes keep spaces, and nothing else is special.
/// Throws std::runtime_error if a quote is not closed.
std::vector<std::string> command_words(std::string_view command);

}  // namespace wakedb::autoscale
