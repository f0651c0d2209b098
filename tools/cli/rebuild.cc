#include <fmt/format.h>
#include <wakedb/admin.h>
#include <wakedb/json_string.h>

#include <algorithm>

#include "notice.h"
#include "parameters.h"
#include "program/lock_waits.h"
#include "progress_line.h"

namespace wakedb::cli {
namespace {

std::string loss_json(const Loss& loss) {
  const auto or_null = [](const std::string& key) { return key.empty() ? "null" : key; };
  std::string table;
  append_json_string(table, loss.table);
  switch (loss.kind) {
    case Loss::Kind::row:
      return fmt::format(R"({{"lost":"row","table":{},"key":{}}})", table, loss.key);
    case Loss::Kind::rows:
      return fmt::format(R"({{"lost":"rows","table":{},"after":{},"before":{}}})", table,
                         or_null(loss.after_key), or_null(loss.before_key));
    case Loss::Kind::transactions:
      return fmt::format(R"({{"lost":"transactions","first":{},"last":{}}})", loss.first_revision,
                         loss.last_revision ? std::to_string(*loss.last_revision) : "null");
    default:
      return R"({"lost":"bookkeeping"})";
  }
}

std::string_view step_after_loss(const RepairOptions& options, const Repaired& result) {
  // The floor now lies past those records, so no later run can know that a backup has them right.
  if (std::ranges::count(result.losses, Loss::Kind::transactions, &Loss::kind) > 0) {
    return "if a backup has those revisions, read their changes with `wakedb log BACKUP`, and put "
           "back those that are missing";
  }
  if (result.backup_too_old) {
    return "the backup is older than the log that is kept of those tables, so its rows may have "
           "changed since and none was taken: read them with `wakedb scan BACKUP TABLE`, and put "
           "back those that "
           "you trust";
  }
  return options.backup ? "the backup could not supply it either: enter it again"
                        : "run `wakedb rebuild --from BACKUP` to take it from a backup";
}

void rebuild_tables(const Arguments& arguments, Output& output) {
  ProgressLine progress;
  const auto print_loss = [&](const Loss& loss) {
    progress.clear();
    output.line(output.for_people() ? output.styled(Style::red, "Lost: " + loss.description)
                                    : loss_json(loss));
    output.flush();
  };
  RepairOptions options{
      .drop_history = arguments.has("--drop-history"),
      .on_loss = print_loss,
      .progress = progress.by_share("Rebuilding"),
      .database = program::with_lock_waits({}, arguments.duration(timeout_option.name))};
  if (arguments.has("--from")) options.backup = arguments.text("--from");
  const Repaired result = repair(arguments.text(database_operand.name), options);
  progress.clear();

  output.line(output.for_people()
                  ? fmt::format("Rebuilt the tables to revision {}.", result.revision)
                  : fmt::format(R"({{"revision":{}}})", result.revision));
  if (options.drop_history && result.floor > 0 && output.for_people()) {
    output.line(fmt::format("The history now begins at revision {}.", result.floor));
  }
  if (!result.losses.empty()) {
    throw Error(
        ErrorCode::damaged,
        fmt::format("the database is sound again, but what is listed could not be saved; {}",
                    step_after_loss(options, result)));
  }
  if (result.backup_too_old) {
    notice("rebuild",
           "nothing was taken from the backup, which is older than the log that is kept");
  }
}

}  // namespace

Command rebuild_command() {
  return {.name = "rebuild",
          .summary = "Repair lost or damaged tables",
          .details =
              "It saves every row that is sound in the tables or has an image in the log, and\n"
              "works beside running programs. If anything could not be saved, it lists that\n"
              "and exits with 3. The database is sound afterwards either way.",
          .parameters = {database_operand,
                         {.name = "--from",
                          .value = "DB",
                          .help = "Fill gaps from this backup, where that is certain"},
                         {.name = "--drop-history",
                          .help = "If the log is damaged, trim it past the damage"},
                         timeout_option},
          .examples = {"wakedb rebuild state", "wakedb rebuild state --from monday"},
          .run = rebuild_tables};
}

}  // namespace wakedb::cli
