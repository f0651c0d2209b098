#include <fmt/format.h>

#include "inspect/transaction_json.h"
#include "notice.h"
#include "parameters.h"
#include "program/quantities.h"
#include "progress_line.h"
#include "schema_argument.h"
#include "transaction_output.h"

namespace wakedb::cli {
namespace {

// The library refuses them too, but in one sentence.
void refuse_obstacles(const Schema& current, const Schema& next, bool allow_drop) {
  const std::vector<std::string> obstacles = current.obstacles_to(next, allow_drop);
  if (obstacles.empty()) return;
  for (const std::string& obstacle : obstacles) notice("migrate", obstacle);
  throw Error(ErrorCode::schema_mismatch,
              fmt::format("nothing was changed: {} would misread or lose what is stored",
                          program::counted(obstacles.size(), "difference")));
}

void migrate(const Arguments& arguments, Output& output) {
  const Schema schema = schema_argument(arguments);
  const bool dry_run = arguments.has("--dry-run");
  const Database database = dry_run ? open_to_read(arguments) : open_to_manage(arguments);
  const bool allow_drop = arguments.has("--allow-drop");
  refuse_obstacles(database.schema(), schema, allow_drop);
  ProgressLine progress;
  const Migration migration =
      database.migrate(schema, {.dry_run = dry_run,
                                .actor = text_or_empty(arguments, "--actor"),
                                .reason = text_or_empty(arguments, "--reason"),
                                .allow_drop = allow_drop,
                                .progress = progress.by_share("Building secondary indexes")});
  progress.clear();
  database.close();

  if (!output.for_people()) {
    return output.line(fmt::format(R"({{"revision":{},"dry_run":{},{}}})", migration.revision,
                                   dry_run, inspect::schema_changes_json(migration.changes)));
  }
  if (migration.changes.empty()) return output.line("The database has this schema already.");
  output.line(dry_run ? "Nothing was written. This schema can be applied:"
                      : fmt::format("Migrated, in revision {}:", migration.revision));
  print_schema_changes(output, migration.changes);
}

}  // namespace

Command migrate_command() {
  return {.name = "migrate",
          .summary = "Change the schema",
          .details =
              "It takes one revision. New secondary indexes are built first, while other\n"
              "writers go on. What would misread stored rows is refused, with a line for each\n"
              "reason.",
          .parameters = {database_operand,
                         schema_option,
                         include_option,
                         {.name = "--allow-drop", .help = "Drop the tables that it leaves out"},
                         {.name = "--dry-run", .help = "Make every check, and write nothing"},
                         {.name = "--actor", .value = "A", .help = "Who migrates, for the log"},
                         {.name = "--reason", .value = "TEXT", .help = "Why, for the log"},
                         timeout_option},
          .examples = {"wakedb migrate state --schema tasks.fbs --dry-run",
                       "wakedb migrate state --schema tasks.fbs --actor ana --reason 'release 2'"},
          .run = migrate};
}

}  // namespace wakedb::cli
