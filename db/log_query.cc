#include <wakedb/log_query.h>

#include <algorithm>
#include <utility>

#include "handle.h"
#include "history/backward_log.h"
#include "history/field_filter.h"
#include "history/row_history.h"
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

/// A mistyped name is refused, or it would pass for a quiet log.
std::vector<const TableDef*> checked_tables(const Schema& schema, const LogFilter& filter) {
  for (const std::string& type : filter.types) {
    if (!schema.messages().empty() &&
        std::ranges::count(schema.retired_messages(), type, &MessageDef::name) == 0) {
      schema.message(type);
    }
  }
  if (filter.tables.empty()) return schema.tables_in_history();
  std::vector<const TableDef*> tables;
  tables.reserve(filter.tables.size());
  for (const std::string& name : filter.tables) tables.push_back(&schema.table_in_history(name));
  return tables;
}

}  // namespace

class LogQuery::Search {
 public:
  Search(Database database, LogFilter filter, const TableRef* table = nullptr,
         const KeyRef* key = nullptr)
      : database_(std::move(database)),
        filter_(std::move(filter)),
        schema_(database_.schema()),
        fields_(filter_.fields, checked_tables(schema_, filter_)),
        to_(filter_.to ? revision_of(database_, *filter_.to) : database_.revision()) {
    const Revision after =
        filter_.after ? revision_of(database_, *filter_.after) : database_.snapshot().floor();
    // Opening the log is also what refuses a start that is trimmed, or yet to come.
    if (filter_.after || table == nullptr) {
      position_ = forward_.emplace(database_.read_log(after)).position();
    }
    const auto& engine = detail::Handle::shared_engine_of(database_);
    if (table != nullptr) {
      row_.emplace(engine, *table, *key, after, to_);
    } else if (filter_.reverse) {
      backward_.emplace(engine, after, std::min(to_, database_.revision()));
    }
    if (row_ || backward_) forward_.reset();
  }

  std::optional<LogEntry> next(const Wait& wait) {
    const Deadline deadline(database_.clock(), wait);
    const bool is_poll = wait.timeout && *wait.timeout <= Duration::zero();
    // A poll reads all that is in the log already, but busy writers cannot keep it going for ever.
    std::optional<Revision> horizon;
    while (!finished() && !wait.stop.stop_requested()) {
      std::optional<Found> found = read(deadline);
      if (!found) break;
      position_ = found->transaction.position();
      if (auto entry = select(*found)) return entry;
      if (is_poll && !horizon) horizon = database_.revision();
      if (horizon ? position_.revision > *horizon : deadline.over()) break;
    }
    return std::nullopt;
  }

  bool finished() const { return forward_ ? position_.revision >= to_ : has_ended_; }
  Position position() const { return position_; }

 private:
  struct Found {
    Transaction transaction;
    /// In a row's history, which of the changes is the row's.
    std::optional<std::size_t> only = {};
  };

  std::optional<Found> read(const Deadline& deadline) {
    if (row_) {
      auto version = filter_.reverse ? row_->next_older() : row_->next_newer();
      if (version) return Found{std::move(version->transaction), version->ordinal};
    } else if (auto transaction = forward_ ? forward_->next(deadline.rest()) : backward_->next()) {
      return Found{std::move(*transaction)};
    }
    has_ended_ = true;
    return std::nullopt;
  }

  std::optional<LogEntry> select(const Found& found) const {
    const Transaction& transaction = found.transaction;
    if (transaction.expired_transactions() > 0 || !admits(filter_.types, transaction.type()) ||
        !admits(filter_.actors, transaction.actor())) {
      return std::nullopt;
    }
    LogEntry entry{transaction, {}, {}};
    const auto add = [&](const Change& change) {
      if (admits(filter_.tables, change.table()) && fields_.admits(change)) {
        entry.changes.push_back(change);
      }
    };
    if (found.only) {
      add(transaction.changes()[*found.only]);
    } else {
      for (const Change& change : transaction.changes()) add(change);
      // Which fields an erased change touched is not known, so it may be one that is wanted.
      for (const TableDef* table : transaction.erased_changes()) {
        if (admits(filter_.tables, *table)) entry.erased_changes.push_back(table);
      }
    }
    if (entry.changes.empty() && entry.erased_changes.empty() &&
        !(filter_.tables.empty() && filter_.fields.empty())) {
      return std::nullopt;
    }
    if (transaction.is_migration()) {
      entry.schema_changes = schema_changes_at(database_, transaction.revision());
    }
    return entry;
  }

  const Database database_;
  const LogFilter filter_;
  const Schema schema_;
  const detail::FieldFilter fields_;
  const Revision to_;
  Position position_;
  bool has_ended_ = false;
  /// It has one of these.
  std::optional<LogReader> forward_;
  std::optional<detail::BackwardLog> backward_;
  std::optional<detail::RowHistory> row_;
};

LogQuery::LogQuery(Database database, LogFilter filter)
    : search_(std::make_unique<Search>(std::move(database), std::move(filter))) {}

LogQuery::LogQuery(Database database, TableRef table, const KeyRef& key, LogFilter filter) {
  filter.tables = {table.definition != nullptr ? table.definition->name : std::string(table.name)};
  search_ = std::make_unique<Search>(std::move(database), std::move(filter), &table, &key);
}

LogQuery::LogQuery(LogQuery&&) noexcept = default;
LogQuery& LogQuery::operator=(LogQuery&&) noexcept = default;
LogQuery::~LogQuery() = default;

std::optional<LogEntry> LogQuery::next(const Wait& wait) { return search_->next(wait); }
bool LogQuery::finished() const { return search_->finished(); }
Position LogQuery::position() const { return search_->position(); }

}  // namespace wakedb
