#include <fmt/format.h>

#include "inspect/key_argument.h"
#include "notice.h"
#include "parameters.h"
#include "transaction_output.h"

namespace wakedb::cli {
namespace {

void history(const Arguments& arguments, Output& output) {
  const Database database = open_to_read(arguments);
  const Schema schema = database.schema();
  const TableDef& table = schema.table(arguments.text(table_operand.name));
  const inspect::KeyArgument key(arguments, table, key_operand.name);
  const std::vector<RowVersion> versions = database.history(table, key.values());
  const Revision floor = database.snapshot().floor();
  if (versions.empty()) {
    const std::string since =
        floor == 0 ? ""
                   : fmt::format(" after revision {}, through which the log is trimmed", floor);
    throw Error(ErrorCode::not_found, fmt::format(R"(table "{}" has no history of row "{}"{})",
                                                  table.name, key.text(), since));
  }
  if (floor != 0) {
    // Even before an insert, the key may have belonged to a row that was deleted.
    const bool is_cut = versions.front().change().op() != Change::Op::insert;
    notice("history", fmt::format("{}: the log is trimmed through revision {}, its floor",
                                  is_cut ? "this row's earlier changes are gone"
                                         : "any earlier row with this key is not shown",
                                  floor));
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
