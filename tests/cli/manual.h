#pragma once

#include <string>

#include "cli/cli_fixture.h"
#include "support/page.h"

namespace wakedb::testing {

/// The lines of a page's `sh` blocks, with continued ones joined.
Words shell_lines(const Page& page);
/// What stands between backticks, outside those and other blocks.
Words code_spans(const Page& page);

/// The command line that runs `script` with bash, in `directory`, and with wakedb on its PATH.
Words in_shell(const std::string& directory, const std::string& script);

}  // namespace wakedb::testing
