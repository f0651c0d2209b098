#include <fmt/format.h>
#include <wakedb/admin.h>

#include "parameters.h"
#include "progress_line.h"

namespace wakedb::cli {
namespace {

void rebuild_tables(const Arguments& arguments, Output& output) {
  ProgressLine progress;
  const Revision revision =
      rebuild(arguments.text(database_operand.name), {.progress = progress.by_share("Rebuilding")});
  progress.clear();
  output.line(output.for_people() ? fmt::format("Rebuilt the tables to revision {}.", revision)
                                  : fmt::format(R"({{"revision":{}}})", revision));
}

}  // namespace

Command rebuild_command() {
  return {.name = "rebuild",
          .summary = "Restore lost or damaged tables from the log",
          .details =
              "No program may have DB open, and its log must be whole and never trimmed. The\n"
              "old tables stay until the new ones are complete.",
          .parameters = {database_operand},
          .examples = {"wakedb rebuild state"},
          .run = rebuild_tables};
}

}  // namespace wakedb::cli
