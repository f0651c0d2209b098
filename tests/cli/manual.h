#pragma once

#include <string>
#include <string_view>

#include "cli/cli_fixture.h"

namespace wakedb::testing {

/// README.md and every page of docs/, by their paths from the project's root.
Words manual_pages();
std::string manual_page(std::string_view path);

/// The lines of a page's `sh` blocks, with continued ones joined.
Words shell_lines(std::string_view path);
/// What stands between backticks, outside those and other blocks.
Words code_spans(std::string_view path);

/// The command line that runs `script` with bash, in `directory`, and with wakedb on its PATH.
Words in_shell(const std::string& directory, const std::string& script);

}  // namespace wakedb::testing
