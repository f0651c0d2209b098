#include "history_gaps.h"

#include <fmt/format.h>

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
