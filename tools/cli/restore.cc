#include <iostream>

#include "archive_target.h"
#include "inspect/revision_argument.h"
#include "made_database.h"
#include "parameters.h"

namespace wakedb::cli {
namespace {

void restore_from_target(const Arguments& arguments, Output& output) {
  RestoreOptions options{.line = arguments.number("--line"),
                         .take_over = arguments.has("--take-over"),
                         .scratch = std::string(text_or_empty(arguments, scratch_option.name))};
  if (arguments.has(to_option.name)) {
    options.to = inspect::revision_or_time(arguments, to_option.name);
  }
  const std::string& source = arguments.text("TARGET");
  const std::string& target = arguments.text("NEW");
  if (source == "-" && (options.to || options.line || options.take_over)) {
    throw UsageError(
        "--to, --line and --take-over are for an archive, and a stream holds one backup");
  }
  const Revision revision = source == "-"
                                ? load_backup(std::cin, target, options.scratch)
                                : restore(*open_target("restore", source), target, options);
  print_made_database(output, "restore", target, options.to, revision);
  if (output.for_people() && source != "-" && !options.take_over) {
    output.line("To archive it in place of the original, give \"wakedb archive\" --take-over.");
  }
}

}  // namespace

Command restore_command() {
  return {.name = "restore",
          .summary = "Make a database from an archive, or from a backup's stream",
          .details =
              "NEW gets the history, consumers and retention policy of that point, and cannot\n"
              "be opened until it is whole. With --take-over, archiving it starts a new line\n"
              "of history, and the original is refused from then on. Leave that out for a drill.\n"
              "\"wakedb verify --archive\" lists the lines and their revisions.",
          .parameters = {{.name = "TARGET",
                          .help = "A directory, rclone:REMOTE:PATH, or - for standard input"},
                         {.name = "NEW", .help = "A directory that is missing or empty"},
                         to_option,
                         {.name = "--line", .value = "N", .help = "This line, and not the newest"},
                         {.name = "--take-over",
                          .help = "NEW replaces the original as the archive's writer"},
                         scratch_option},
          .examples = {"wakedb restore rclone:s3:backups/state state --take-over",
                       "wakedb restore /mnt/backups/state tuesday --to 2026-12-22T18:00:00Z",
                       "wakedb restore - state < state.backup"},
          .run = restore_from_target};
}

}  // namespace wakedb::cli
