#include <algorithm>

#include "log_range.h"
#include "parameters.h"
#include "transaction_output.h"

namespace wakedb::cli {
namespace {

bool admits(const std::vector<std::string>& wanted, std::string_view name) {
  return wanted.empty() || std::ranges::find(wanted, name) != wanted.end();
}

void print_log(const Arguments& arguments, Output& output) {
  const std::vector<std::string>& tables = arguments.all("--table");
  const std::vector<std::string>& types = arguments.all("--type");
  const std::vector<std::string>& actors = arguments.all("--actor");
  const Database database = open_to_read(arguments);

  // A mistyped name is refused, or it would pass for a quiet log.
  const Schema schema = database.schema();
  for (const std::string& table : tables) schema.table(table);
  if (!schema.messages().empty()) {
    for (const std::string& type : types) schema.message(type);
  }

  const LogRange range(database, arguments);
  LogReader reader = database.read_log(range.after());
  std::vector<Change> changes;
  while (reader.position().revision < range.to()) {
    const std::optional<Transaction> transaction = range.next(reader, [&] { output.flush(); });
    if (!transaction) break;
    if (!admits(types, transaction->type()) || !admits(actors, transaction->actor())) continue;
    changes.clear();
    for (const Change& change : transaction->changes()) {
      if (admits(tables, change.table().name)) changes.push_back(change);
    }
    if (changes.empty() && !tables.empty()) continue;
    print_transaction(output, *transaction, changes, hidden_fields(arguments));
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
