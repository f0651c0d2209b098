#include <fmt/format.h>

#include "history_gaps.h"
#include "inspect/key_argument.h"
#include "notice.h"
#include "parameters.h"
#include "transaction_output.h"

namespace wakedb::cli {
namespace {

/// Why the log may lack changes to the table. Empty if it has them all.
std::string cause_of_cut(const Snapshot& now, const TableDef& table) {
  if (expired_through(now, table)) return expiry_text(now, table);
  if (now.floor() == 0) return {};
  return fmt::format("the log is trimmed through revision {}, its floor", now.floor());
}

void history(const Arguments& arguments, Output& output) {
  const Database database = open_to_read(arguments);
  const Schema schema = database.schema();
  const TableDef& table = schema.table_in_history(arguments.text(table_operand.name));
  const inspect::KeyArgument key(arguments, table, key_operand.name);
  const std::vector<RowVersion> versions = database.history(table, key.values());
  const std::string cut = cause_of_cut(database.snapshot(), table);
  if (versions.empty()) {
    throw Error(ErrorCode::not_found,
                fmt::format(R"(table "{}" has no history of row "{}"{}{})", table.name, key.text(),
                            cut.empty() ? "" : ": ", cut));
  }
  const Change first = versions.front().change();
  if (!cut.empty() && !first.past_erased()) {
    // Even before an insert, the key may have belonged to a row that was deleted.
    notice("history", fmt::format("{}: {}",
                                  first.op() != Change::Op::insert
                                      ? "this row's earlier changes are gone"
                                      : "any earlier row with this key is not shown",
                                  cut));
  }
  for (const RowVersion& version : versions) {
    print_transaction(output, {version.transaction, {version.change()}, {}},
                      hidden_fields(arguments));
  }
}

}  // namespace

Command history_command() {
  return {.name = "history",
          .summary = "Print who changed a row, when and why, oldest first",
          .details = "It goes on through deletes and new inserts. With no change, it exits with 1.",
          .parameters = {database_operand, table_operand, key_operand, reveal_flag},
          .examples = {"wakedb history state tasks web 7"},
          .run = history};
}

}  // namespace wakedb::cli
