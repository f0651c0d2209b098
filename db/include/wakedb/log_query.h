#pragma once

#include <wakedb/database.h>

#include <optional>
#include <string>
#include <vector>

namespace wakedb {

/// Which part of the log to read. An empty list admits everything, and any other each of its names.
struct LogFilter {
  /// By default, the floor.
  std::optional<RevisionOrTime> after = {};
  /// Inclusive, and by default the present. A revision that is yet to come is waited for.
  std::optional<RevisionOrTime> to = {};
  std::vector<std::string> tables = {};
  std::vector<std::string> types = {};
  std::vector<std::string> actors = {};
};

/// A transaction that a LogFilter admits. It owns what it refers to.
struct LogEntry {
  Transaction transaction;
  /// Those of its changes that are to the filter's tables.
  std::vector<Change> changes;
  /// For a migration, a sentence for each difference from the schema before.
  std::vector<std::string> schema_changes;
  /// The table of each of its erased changes, of those that are to the filter's tables.
  std::vector<const TableDef*> erased_changes = {};
};

/// The transactions that a filter admits, oldest first. One thread at a time may use it. It keeps
/// its Database open.
///
///     LogQuery query(db, {.after = tuesday, .tables = {"tasks"}, .actors = {"ana"}});
///     while (const auto entry = query.next()) use(entry->transaction, entry->changes);
class LogQuery {
 public:
  /// Throws ErrorCode::invalid_argument for a table or a declared type that the schema lacks, and
  /// what Database::read_log() throws.
  LogQuery(Database database, LogFilter filter);

  /// Empty once it is finished(), or if `wait` ends first. Throws as LogReader::next() does.
  std::optional<LogEntry> next(const Wait& wait = {});

  bool finished() const { return reader_.position().revision >= to_; }

 private:
  std::optional<LogEntry> select(const Transaction& transaction) const;

  Database database_;
  LogFilter filter_;
  LogReader reader_;
  Revision to_;
};

}  // namespace wakedb
