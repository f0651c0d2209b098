#include "history_gaps.h"

#include <fmt/format.h>

#include "notice.h"
#include "parameters.h"
#include "program/quantities.h"

namespace wakedb::cli {

std::optional<Revision> expired_through(const Snapshot& now, const TableDef& table) {
  const Revision floor = now.floor(table);
  return floor > now.floor() ? std::optional(floor) : std::nullopt;
}

std::string expiry_text(const Snapshot& now, const TableDef& table) {
  // A migration may have taken the attribute away since.
  const std::string keeps =
      table.history ? fmt::format("keeps {} of history", program::duration_text(*table.history))
                    : "had a short history";
  return fmt::format(R"(table "{}" {}, and its changes through revision {} have expired)",
                     table.name, keeps, now.floor(table));
}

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

std::string erasure_text(const Database& database, Revision state) {
  const Revision erasure = database.snapshot().last_erasure();
  if (erasure <= state) return {};
  return fmt::format("rows whose past was erased, most recently in revision {}, are left out",
                     erasure);
}

std::string unfinished_erasure_text(Revision revision) {
  return fmt::format("at revision {}: run `wakedb pack` to remove its values from the files",
                     revision);
}

}  // namespace wakedb::cli
