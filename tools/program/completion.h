#pragma once

#include <string>
#include <string_view>

#include "program/program.h"

namespace wakedb::program {

// The script that a shell loads knows no command. At each Tab it asks the program, which answers
// from the definitions that it parses by, so the two cannot disagree.

/// The command that prints the script. It views both arguments.
Command completion_command(std::string_view program_name, std::string_view example);

/// The script runs `PROGRAM __complete LINE`, with the line up to the cursor.
inline constexpr std::string_view completion_request = "__complete";

/// The answer: a line that says "files", "directories" or "words", and then a line for each word.
/// No word has a character that means anything to a shell.
std::string completions(const Program& program, std::string_view line);

}  // namespace wakedb::program
