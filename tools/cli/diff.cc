#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "change_output.h"
#include "history_gaps.h"
#include "inspect/change_csv.h"
#include "inspect/revision_argument.h"
#include "notice.h"
#include "parameters.h"
#include "program/quantities.h"
#include "refuse.h"

namespace wakedb::cli {
namespace {

/// The net changes to the tables that --table names, or to all.
std::vector<Change> wanted_changes(const Database& database, const Arguments& arguments,
                                   Revision from, Revision to) {
  const std::vector<std::string>& wanted = arguments.all("--table");
  const Schema schema = database.schema();
  // A mistyped name is refused.
  std::set<const TableDef*> tables;
  for (const std::string& name : wanted) tables.insert(&schema.table_in_history(name));
  const auto is_wanted = [&](const std::string& name) {
    return wanted.empty() || tables.contains(&schema.table_in_history(name));
  };

  const Diff all = database.diff(from, to);
  for (const std::string& name : all.expired_tables()) {
    if (!is_wanted(name)) continue;
    const Snapshot now = database.snapshot();
    const std::string cause = expiry_text(now, schema.table_in_history(name));
    if (!wanted.empty()) throw Error(ErrorCode::trimmed, cause, now.floor(name));
    notice("diff", cause + ", so it is left out");
  }
  const Schema earlier = database.snapshot_at(std::min(from, to)).schema();
  const Schema later = database.snapshot_at(std::max(from, to)).schema();
  for (const TableDef* table : later.dropped_tables()) {
    if (!is_wanted(table->name) || earlier.find_table(table->name) == nullptr) continue;
    const std::string cause = fmt::format("table \"{}\" was dropped between the two", table->name);
    if (!wanted.empty()) refuse(cause + "; compare two revisions from before that");
    notice("diff", cause + ", so it is left out");
  }
  std::vector<Change> changes;
  for (const Change& change : all) {
    if (is_wanted(change.table().name)) changes.push_back(change);
  }
  return changes;
}

void diff(const Arguments& arguments, Output& output) {
  const Database database = open_to_read(arguments);
  const Revision from = inspect::revision_argument(database, arguments, "FROM");
  const Revision to = inspect::revision_argument(database, arguments, "TO");
  const std::vector<Change> changes = wanted_changes(database, arguments, from, to);
  const std::string erasure = erasure_text(database, std::min(from, to));
  if (!erasure.empty()) notice("diff", erasure);
  const Hide hide = hidden_fields(arguments);
  if (wants_csv(arguments)) {
    const auto print = [&output](const std::string& line) { print_csv_line(output, line); };
    print(inspect::change_csv_header());
    for (const Change& change : changes) inspect::write_change_csv(change, hide, print);
    return;
  }
  if (output.for_people()) {
    output.line(fmt::format(
        "{}  {}", output.styled(Style::yellow, fmt::format("revision {} to {}", from, to)),
        program::counted(changes.size(), "change")));
    for (const Change& change : changes) print_change(output, change, hide);
    return;
  }
  std::string json;
  for (const Change& change : changes) {
    json.clear();
    append_json(json, change, hide);
    output.line(json);
  }
}

}  // namespace

Command diff_command() {
  return {.name = "diff",
          .summary = "Print the net changes between two states",
          .details =
              "They come by table and then by key. TO may be the earlier state. A table is left\n"
              "out if its short history does not reach back that far, and so is a row whose past\n"
              "was erased.",
          .parameters = {database_operand,
                         {.name = "FROM", .help = "A revision, a time or \"now\""},
                         {.name = "TO", .help = "Another"},
                         table_option,
                         csv_flag,
                         reveal_flag},
          .examples = {"wakedb diff state 100 120", "wakedb diff state 2026-12-22T17:00:00Z now"},
          .run = diff};
}

}  // namespace wakedb::cli
