#include <wakedb/log_query.h>

#include "history_gaps.h"
#include "log_range.h"
#include "notice.h"
#include "parameters.h"
#include "transaction_output.h"

namespace wakedb::cli {
namespace {

/// Transactions that have expired leave no line, so their table would pass for a quiet one.
void report_expired_changes(const Database& database, const Arguments& arguments, Revision after) {
  const Snapshot now = database.snapshot();
  const Schema schema = now.schema();
  for (const std::string& name : arguments.all("--table")) {
    const TableDef& table = schema.table_in_history(name);
    const Revision floor = expired_through(now, table).value_or(0);
    if (floor <= after) continue;
    if (arguments.has(after_option.name)) {
      throw Error(ErrorCode::trimmed, expiry_text(now, table), floor);
    }
    notice("log", expiry_text(now, table));
  }
}

void print_log(const Arguments& arguments, Output& output) {
  const Database database = open_to_read(arguments);
  const LogRange range(database, arguments);
  LogQuery query(database, {.after = range.after(),
                            .to = range.to(),
                            .tables = arguments.all("--table"),
                            .types = arguments.all("--type"),
                            .actors = arguments.all("--actor")});
  report_expired_changes(database, arguments, range.after());
  while (const std::optional<LogEntry> entry = range.next(query, [&] { output.flush(); })) {
    print_transaction(output, *entry, hidden_fields(arguments));
  }
  output.flush();
}

}  // namespace

Command log_command() {
  return {.name = "log",
          .summary = "Print transactions and their changes, oldest first",
          .details = "A time stands for the last revision at or before it.",
          .parameters =
              {database_operand,
               after_option,
               to_option,
               {.name = "--table",
                .value = "T",
                .help = "Only changes to this table",
                .repeated = true},
               {.name = "--type", .value = "T", .help = "Only this message type", .repeated = true},
               {.name = "--actor", .value = "A", .help = "Only this actor", .repeated = true},
               follow_flag,
               reveal_flag},
          .examples = {"wakedb log state --table tasks --actor ana",
                       "wakedb log state --after 2026-12-25T10:00:00Z --follow"},
          .run = print_log};
}

}  // namespace wakedb::cli
