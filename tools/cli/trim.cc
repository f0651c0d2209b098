#include <fmt/format.h>
#include <unistd.h>

#include "inspect/revision_argument.h"
#include "parameters.h"
#include "program/quantities.h"

namespace wakedb::cli {
namespace {

Revision through_argument(const Database& database, const Arguments& arguments) {
  try {
    return inspect::revision_argument(database, arguments, "--through");
  } catch (const Error& error) {
    // A time before all that is kept leaves nothing to trim.
    if (error.code() != ErrorCode::trimmed && error.code() != ErrorCode::not_found) throw;
    return 0;
  }
}

void trim(const Arguments& arguments, Output& output) {
  const Database database = open_to_manage(arguments);
  const std::string actor = fmt::format("wakedb trim, as user {}", ::getuid());
  const Trimmed trimmed = database.trim(through_argument(database, arguments),
                                        {.force = arguments.has("--force"), .actor = actor});
  if (output.for_people()) {
    output.line(fmt::format("the floor is revision {}; {} freed", trimmed.floor,
                            program::size_text(trimmed.freed_bytes)));
  } else {
    output.line(
        fmt::format(R"({{"floor":{},"freed_bytes":{}}})", trimmed.floor, trimmed.freed_bytes));
  }
}

}  // namespace

Command trim_command() {
  return {.name = "trim",
          .summary = "Discard the history up to a revision",
          .details =
              "REV becomes the floor: the log can be read after it, and the state at it, but\n"
              "nothing earlier. Rows stay. Disk space is freed a whole file at a time, and\n"
              "\"pack\" removes the rest.",
          .parameters = {database_operand,
                         {.name = "--through",
                          .value = "REV",
                          .help = "A revision, a time or \"now\"",
                          .required = true},
                         {.name = "--force", .help = "Pass consumers that have not read so far"},
                         timeout_option},
          .examples = {"wakedb trim state --through 2026-12-01T00:00:00Z"},
          .run = trim};
}

}  // namespace wakedb::cli
