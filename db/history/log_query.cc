#include <wakedb/log_query.h>

#include <algorithm>
#include <utility>

#include "history/past.h"

namespace wakedb {
namespace {

bool admits(const std::vector<std::string>& wanted, std::string_view name) {
  return wanted.empty() || std::ranges::find(wanted, name) != wanted.end();
}

Revision revision_of(const Database& database, const LogFilter::Bound& bound) {
  if (const auto* revision = std::get_if<Revision>(&bound)) return *revision;
  try {
    return database.revision_at(std::get<Time>(bound));
  } catch (const Error& error) {
    // Every transaction comes after a time at which the database did not exist yet.
    if (error.code() != ErrorCode::not_found) throw;
    return 0;
  }
}

// A past schema carries the secrets of later ones, which would hide the migration that made a field
// secret. Its text is as it was.
Schema as_written(const Schema& past) { return Schema::parse(past.text()); }

}  // namespace

LogQuery::LogQuery(Database database, LogFilter filter)
    : database_(std::move(database)),
      filter_(std::move(filter)),
      reader_(database_.read_log(filter_.after ? revision_of(database_, *filter_.after)
                                               : database_.snapshot().floor())),
      to_(filter_.to ? revision_of(database_, *filter_.to) : database_.revision()) {
  // A mistyped name is refused, or it would pass for a quiet log.
  const Schema schema = database_.schema();
  for (const std::string& table : filter_.tables) schema.table(table);
  if (schema.messages().empty()) return;
  for (const std::string& type : filter_.types) schema.message(type);
}

std::optional<LogEntry> LogQuery::next(const Wait& wait) {
  const Deadline deadline(database_.clock(), wait);
  while (!finished()) {
    const std::optional<Transaction> transaction = reader_.next(deadline.rest());
    if (!transaction) break;
    if (auto entry = select(*transaction)) return entry;
  }
  return std::nullopt;
}

std::optional<LogEntry> LogQuery::select(const Transaction& transaction) const {
  if (!admits(filter_.types, transaction.type()) || !admits(filter_.actors, transaction.actor())) {
    return std::nullopt;
  }
  LogEntry entry{transaction, {}, {}};
  for (const Change& change : transaction.changes()) {
    if (admits(filter_.tables, change.table().name)) entry.changes.push_back(change);
  }
  if (entry.changes.empty() && !filter_.tables.empty()) return std::nullopt;
  if (transaction.is_migration()) {
    const Schema before = database_.snapshot_at(transaction.revision() - 1).schema();
    entry.schema_changes = as_written(before).changes_to(as_written(transaction.schema()));
  }
  return entry;
}

void walk_history(const Database& database, TableRef table, KeyRef key,
                  const std::function<bool(RowVersion)>& visit) {
  detail::walk_history(detail::Engine::behind(database), table, key, visit);
}

}  // namespace wakedb
