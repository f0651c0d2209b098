#include <fmt/format.h>

#include "archive_target.h"
#include "notice.h"
#include "parameters.h"
#include "program/quantities.h"
#include "program/stop_signal.h"

namespace wakedb::cli {
namespace {

void send_to_archive(const Arguments& arguments, Output& output) {
  ArchiveOptions options{.follow = arguments.has("--follow"),
                         .new_base = arguments.has("--new-base"),
                         .take_over = arguments.has("--take-over"),
                         .scratch = std::string(text_or_empty(arguments, scratch_option.name)),
                         .on_notice = [](const std::string& text) { notice("archive", text); }};
  if (arguments.has("--consumer")) options.consumer = arguments.text("--consumer");
  if (arguments.has("--keep")) {
    options.keep = program::parse_age(arguments.text("--keep"));
    if (!options.keep) throw UsageError("--keep takes an age, such as 30d");
  }
  const auto store = open_target("archive", arguments.text("TARGET"));
  std::optional<program::StopSignal> signal;
  if (options.follow) options.stop = signal.emplace(program::StopSignal::Options()).token();
  const Database database = arguments.has("--buffered")
                                ? open_to_write(arguments, Durability::buffered)
                                : open_to_manage(arguments);
  const Archived archived = archive(database, *store, options);
  output.line(output.for_people() ? fmt::format("Archived through revision {}, in line {}.",
                                                archived.revision, archived.line)
                                  : fmt::format(R"({{"revision":{},"line":{}}})", archived.revision,
                                                archived.line));
  if (archived.lost_files > 0 && !options.follow) {
    throw Error(ErrorCode::damaged,
                "the archive had lost files, and is sound again: see what it "
                "still covers with \"wakedb verify --archive\"");
  }
}

}  // namespace

Command archive_command() {
  return {.name = "archive",
          .summary = "Back up continuously, to a directory or through rclone",
          .details =
              "It sends TARGET only what is new, and \"wakedb restore\" gives any revision back.\n"
              "As a consumer, it keeps the log from being trimmed until it is archived.\n"
              "After a \"forget\", it rewrites the files that hold those rows.",
          .parameters =
              {database_operand,
               {.name = "TARGET", .help = "A directory, or rclone:REMOTE:PATH"},
               {.name = "--follow", .help = "Go on sending each commit until stopped"},
               {.name = "--keep", .value = "AGE", .help = "Remove what only older points need"},
               {.name = "--consumer", .value = "NAME", .help = "Its name; by default archive"},
               {.name = "--new-base", .help = "Send a whole copy now"},
               {.name = "--take-over", .help = "Replace the archive's writer, or start it anew"},
               {.name = "--buffered", .help = "The database's writers are buffered, or will be"},
               scratch_option,
               timeout_option},
          .examples = {"wakedb archive state /mnt/backups/state",
                       "wakedb archive state rclone:s3:backups/state --follow --keep 30d"},
          .run = send_to_archive};
}

}  // namespace wakedb::cli
