#pragma once

#include <wakedb/database.h>

#include <memory>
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
  /// Only the changes that touch one of these, such as "owner" or "limits.cpu". An insert or a
  /// delete touches each field in which its row has a value.
  std::vector<std::string> fields = {};
  /// Newest first. Nothing is waited for then.
  bool reverse = false;
};

/// A transaction that a LogFilter admits. It owns what it refers to.
struct LogEntry {
  Transaction transaction;
  /// Those of its changes that are to the filter's tables and fields.
  std::vector<Change> changes;
  /// For a migration, a sentence for each difference from the schema before.
  std::vector<std::string> schema_changes;
  /// The table of each of its erased changes, of those that are to the filter's tables.
  std::vector<const TableDef*> erased_changes = {};
};

/// The transactions that a filter admits, in order. One thread at a time may use it. It keeps
/// its Database open.
///
///     LogQuery query(db, {.after = tuesday, .tables = {"tasks"}, .actors = {"ana"}});
///     while (const auto entry = query.next()) use(entry->transaction, entry->changes);
class LogQuery {
 public:
  /// Throws ErrorCode::invalid_argument for a table, a field or a declared type that the schema
  /// lacks, and what Database::read_log() throws.
  LogQuery(Database database, LogFilter filter);
  /// The same for one row's history, in which each entry has that row's change alone. It holds a
  /// snapshot, and so waits for nothing. The first entries from either end come quickly, however
  /// long the history is. The filter's `tables` are not used.
  LogQuery(Database database, TableRef table, const KeyRef& key, LogFilter filter);
  LogQuery(LogQuery&&) noexcept;
  LogQuery& operator=(LogQuery&&) noexcept;
  ~LogQuery();

  /// Empty once it is finished(), or if `wait` ends first, even among transactions that the filter
  /// leaves out. The next call goes on from there. Wait::none() passes over all of those that are
  /// in the log already. Throws as LogReader::next() does.
  std::optional<LogEntry> next(const Wait& wait = {});

  bool finished() const;
  /// The last transaction that it has looked at, whether or not the filter admitted that. At first
  /// it is where reading the whole log forwards begins.
  Position position() const;

 private:
  class Search;
  std::unique_ptr<Search> search_;
};

}  // namespace wakedb
