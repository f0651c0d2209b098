#pragma once

#include <fmt/format.h>

#include <cstdio>
#include <string_view>

#include "program/terminal_text.h"

namespace wakedb::cli {

/// Says something on standard error, as one line, without failing the command.
inline void notice(std::string_view command, std::string_view text) {
  std::fputs(fmt::format("wakedb {}: {}\n", command, program::printable(text)).c_str(), stderr);
}

}  // namespace wakedb::cli
