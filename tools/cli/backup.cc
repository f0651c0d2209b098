#include <fmt/format.h>
#include <unistd.h>
#include <wakedb/admin.h>

#include <iostream>

#include "archive_target.h"
#include "parameters.h"
#include "progress_line.h"

namespace wakedb::cli {
namespace {

void back_up(const Arguments& arguments, Output& output) {
  const std::string& target = arguments.text("NEW");
  if (target == "-") {
    if (::isatty(STDOUT_FILENO) != 0) throw UsageError("send a backup to a file or a pipe");
    save_backup(arguments.text(database_operand.name), std::cout,
                std::string(text_or_empty(arguments, scratch_option.name)));
    return;
  }
  ProgressLine progress;
  const Revision revision = backup(arguments.text(database_operand.name), target,
                                   {.progress = progress.by_share("Copying")});
  progress.clear();
  output.line(output.for_people() ? fmt::format("Backed up revision {} to {}.", revision,
                                                output.styled(Style::bold, target))
                                  : fmt::format(R"({{"revision":{}}})", revision));
}

}  // namespace

Command backup_command() {
  return {.name = "backup",
          .summary = "Copy a database, even while it is written",
          .details =
              "NEW is a compact, writable database of one moment, with the history, consumers\n"
              "and retention policy of DB. It cannot be opened until it is whole and synced.\n"
              "With - it goes to standard output, compressed, for \"wakedb restore -\".",
          .parameters = {database_operand,
                         {.name = "NEW", .help = "A directory that is missing or empty, or -"},
                         scratch_option},
          .examples = {"wakedb backup state /mnt/backups/state-monday"},
          .run = back_up};
}

}  // namespace wakedb::cli
