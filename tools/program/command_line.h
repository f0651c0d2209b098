#pragma once

#include <optional>
#include <string>
#include <vector>

#include "program/program.h"

namespace wakedb::program {

/// Reads the words that follow a command's name. Empty if they ask for help. Throws UsageError.
std::optional<Arguments> parse_command_line(const Command& command,
                                            const std::vector<std::string>& words);

}  // namespace wakedb::program
