#include <wakedb/log_query.h>

#include <algorithm>
#include <utility>

#include "handle.h"
#include "txn/engine.h"

namespace wakedb {
namespace {

bool admits(const std::vector<std::string>& wanted, std::string_view name) {
  return wanted.empty() || std::ranges::find(wanted, name) != wanted.end();
}

bool admits(const std::vector<std::string>& wanted, const TableDef& table) {
  const auto is_its_name = [&](const std::string& name) { return table.is_called(name); };
  return wanted.empty() || std::ranges::any_of(wanted, is_its_name);
}

Revision revision_of(const Database& database, const RevisionOrTime& bound) {
  try {
    return database.revision_at(bound);
  } catch (const Error& error) {
    // Every transaction comes after a time at which the database did not exist yet.
    if (error.code() != ErrorCode::not_found) throw;
    return 0;
  }
}

// A transaction's schema carries the secrets of later ones, which would hide the migration that
// made a field secret. These two are as they were stored.
std::vector<std::string> schema_changes_at(const Database& database, Revision migration) {
  detail::Engine& engine = detail::Handle::engine_of(database);
  const detail::State state = engine.published_state();
  Revision previous = 0;
  for (detail::StoreCursor schemas(state.view,
                                   detail::KeyRange::starting_with(detail::spaces::schemas));
       schemas.valid() && detail::revision_in(schemas.key()) < migration; schemas.advance()) {
    previous = detail::revision_in(schemas.key());
  }
  return engine.catalogs()
      .at(state.view, previous)
      ->schema()
      .changes_to(engine.catalogs().at(state.view, migration)->schema());
}

}  // namespace

LogQuery::LogQuery(Database database, LogFilter filter)
    : database_(std::move(database)),
      filter_(std::move(filter)),
      reader_(database_.read_log(filter_.after ? revision_of(database_, *filter_.after)
                                               : database_.snapshot().floor())),
      to_(filter_.to ? revision_of(database_, *filter_.to) : database_.revision()) {
  // A mistyped name is refused, or it would pass for a quiet log.
  const Schema schema = database_.schema();
  for (const std::string& table : filter_.tables) schema.table_in_history(table);
  if (schema.messages().empty()) return;
  for (const std::string& type : filter_.types) {
    if (std::ranges::count(schema.retired_messages(), type, &MessageDef::name) == 0) {
      schema.message(type);
    }
  }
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
  if (transaction.expired_transactions() > 0 || !admits(filter_.types, transaction.type()) ||
      !admits(filter_.actors, transaction.actor())) {
    return std::nullopt;
  }
  LogEntry entry{transaction, {}, {}};
  for (const Change& change : transaction.changes()) {
    if (admits(filter_.tables, change.table())) entry.changes.push_back(change);
  }
  for (const TableDef* table : transaction.erased_changes()) {
    if (admits(filter_.tables, *table)) entry.erased_changes.push_back(table);
  }
  if (entry.changes.empty() && entry.erased_changes.empty() && !filter_.tables.empty()) {
    return std::nullopt;
  }
  if (transaction.is_migration()) {
    entry.schema_changes = schema_changes_at(database_, transaction.revision());
  }
  return entry;
}

}  // namespace wakedb
