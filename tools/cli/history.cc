#include <fmt/format.h>

#include "history_gaps.h"
#include "inspect/key_argument.h"
#include "inspect/revision_argument.h"
#include "log_listing.h"
#include "notice.h"
#include "parameters.h"

namespace wakedb::cli {
namespace {

/// Why the log may lack changes to the table. Empty if it has them all.
std::string cause_of_cut(const Snapshot& now, const TableDef& table) {
  if (expired_through(now, table)) return expiry_text(now, table);
  if (now.floor() == 0) return {};
  return fmt::format("the log is trimmed through revision {}, its floor", now.floor());
}

/// Refuses a row with no history, and says so if the start of its history may be missing.
void check_start_of_history(const Database& database, const TableDef& table,
                            const inspect::KeyArgument& key, Revision after) {
  const Snapshot now = database.snapshot();
  const std::string cut = cause_of_cut(now, table);
  const bool may_show_cut = !cut.empty() && after < now.floor(table);
  const auto first = LogQuery(database, table, key.values(), {.reverse = !may_show_cut}).next();
  if (!first) {
    throw Error(ErrorCode::not_found,
                fmt::format(R"(table "{}" has no history of row "{}"{}{})", table.name, key.text(),
                            cut.empty() ? "" : ": ", cut));
  }
  if (!may_show_cut || first->changes[0].past_erased()) return;
  // Even before an insert, the key may have belonged to a row that was deleted.
  notice("history", fmt::format("{}: {}",
                                first->changes[0].op() != Change::Op::insert
                                    ? "this row's earlier changes are gone"
                                    : "any earlier row with this key is not shown",
                                cut));
}

void history(const Arguments& arguments, Output& output) {
  const Database database = open_to_read(arguments);
  const Schema schema = database.schema();
  const TableDef& table = schema.table_in_history(arguments.text(table_operand.name));
  const inspect::KeyArgument key(arguments, table, key_operand.name);
  LogFilter filter = listing_filter(arguments);
  Revision after = 0;
  if (arguments.has(after_option.name)) {
    filter.after = after = inspect::after_argument(database, arguments, after_option.name);
  }
  if (arguments.has(to_option.name)) {
    filter.to = inspect::revision_argument(database, arguments, to_option.name);
  }
  LogQuery query(database, table, key.values(), filter);
  check_start_of_history(database, table, key, after);
  for (LogListing listing(arguments, output); !listing.is_full();) {
    const std::optional<LogEntry> entry = query.next();
    if (!entry) break;
    listing.add(*entry);
  }
}

}  // namespace

Command history_command() {
  return {.name = "history",
          .summary = "Print who changed a row, when and why, oldest first",
          .details =
              "It goes on through deletes and new inserts. If the row has no history at all, it\n"
              "exits with 1.",
          .parameters = with_listing_parameters({database_operand, table_operand, key_operand}),
          .examples = {"wakedb history state tasks web 7",
                       "wakedb history state tasks web 7 --field owner --reverse --limit 1"},
          .run = history};
}

}  // namespace wakedb::cli
