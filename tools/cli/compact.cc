#include <fmt/format.h>
#include <wakedb/admin.h>

#include "parameters.h"
#include "program/lock_waits.h"
#include "program/quantities.h"
#include "progress_line.h"

namespace wakedb::cli {
namespace {

void compact_tables(const Arguments& arguments, Output& output) {
  ProgressLine progress;
  const Compacted result =
      compact(arguments.text(database_operand.name),
              {.progress = progress.by_share("Compacting"),
               .database = program::with_lock_waits({}, arguments.duration(timeout_option.name))});
  progress.clear();
  output.line(output.for_people()
                  ? fmt::format("The tables' file went from {} to {}.",
                                program::size_text(result.bytes_before),
                                program::size_text(result.bytes_after))
                  : fmt::format(R"({{"revision":{},"bytes_before":{},"bytes_after":{}}})",
                                result.revision, result.bytes_before, result.bytes_after));
}

}  // namespace

Command compact_command() {
  return {.name = "compact",
          .summary = "Give back the free space in the tables' file",
          .details =
              "It copies the rows to a new file, so it needs room for them, and switches running\n"
              "programs over to that. The old file leaves the disk with its last snapshot. The\n"
              "log stays as it is: \"pack\" and \"trim\" make that smaller.",
          .parameters = {database_operand, timeout_option},
          .examples = {"wakedb compact state"},
          .run = compact_tables};
}

}  // namespace wakedb::cli
