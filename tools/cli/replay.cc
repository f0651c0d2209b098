#include <wakedb/admin.h>

#include "inspect/revision_argument.h"
#include "made_database.h"
#include "parameters.h"
#include "progress_line.h"

namespace wakedb::cli {
namespace {

void replay_into(const Arguments& arguments, Output& output) {
  ProgressLine progress;
  ReplayOptions options{.progress = progress.by_share("Replaying"),
                        .without_expired_tables = arguments.has("--without-expired")};
  // The database may not open, so it is the replay that finds the revision of a time.
  if (arguments.has(to_option.name))
    options.to = inspect::revision_or_time(arguments, to_option.name);
  const std::string& target = arguments.text("--into");
  const Revision revision = replay(arguments.text(database_operand.name), target, options);
  progress.clear();
  print_made_database(output, "replay", target, options.to, revision);
}

}  // namespace

Command replay_command() {
  return {.name = "replay",
          .summary = "Make a new database as this one was, from its log",
          .details =
              "NEW gets the same revisions, times and actors, and the consumers and retention\n"
              "policy of that point. DB need not open, unless some of its history was trimmed,\n"
              "has expired or was erased. What was erased stays erased. If the log is damaged,\n"
              "NEW gets all that precedes the damage, and the exit code is 3.",
          .parameters = {database_operand,
                         {.name = "--into",
                          .value = "NEW",
                          .help = "A directory that is missing or empty",
                          .required = true},
                         to_option,
                         {.name = "--without-expired",
                          .help = "Leave a table empty if its history is too short"}},
          .examples = {"wakedb replay state --into tuesday --to 2026-12-22T18:00:00Z"},
          .run = replay_into};
}

}  // namespace wakedb::cli
