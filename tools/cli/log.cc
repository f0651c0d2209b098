#include <wakedb/log_query.h>

#include "log_range.h"
#include "parameters.h"
#include "transaction_output.h"

namespace wakedb::cli {
namespace {

void print_log(const Arguments& arguments, Output& output) {
  const Database database = open_to_read(arguments);
  const LogRange range(database, arguments);
  LogQuery query(database, {.after = range.after(),
                            .to = range.to(),
                            .tables = arguments.all("--table"),
                            .types = arguments.all("--type"),
                            .actors = arguments.all("--actor")});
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
