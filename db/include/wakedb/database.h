#pragma once

#include <wakedb/clock.h>
#include <wakedb/error.h>
#include <wakedb/history.h>
#include <wakedb/log.h>
#include <wakedb/migration.h>
#include <wakedb/options.h>
#include <wakedb/retention.h>
#include <wakedb/schema.h>
#include <wakedb/snapshot.h>
#include <wakedb/stats.h>
#include <wakedb/write_txn.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace wakedb {

namespace detail {
class Engine;
struct Handle;
class LockFile;
}  // namespace detail

/// A commit that is in the log and on its way to the disk. Dropping this does not cancel it.
/// Any thread may use it.
class PendingCommit {
 public:
  /// Whether wait() would return at once.
  bool ready() const;
  /// Blocks until the commit, and so every one before it, is durable and visible.
  /// Throws ErrorCode::outcome_unknown if the sync fails.
  Commit wait() const;

 private:
  friend class Database;
  friend struct detail::Handle;
  PendingCommit(std::shared_ptr<detail::Engine> engine, Commit commit, std::uint64_t end)
      : engine_(std::move(engine)), commit_(commit), end_(end) {}

  std::shared_ptr<detail::Engine> engine_;
  Commit commit_;
  std::uint64_t end_;
};

/// The right to be the one active instance of a consumer's name, among all threads and processes.
/// It ends with this object, or with its process.
class ConsumerLock {
 public:
  explicit ConsumerLock(std::shared_ptr<detail::LockFile> file) : file_(std::move(file)) {}
  ConsumerLock(ConsumerLock&&) noexcept = default;
  ConsumerLock& operator=(ConsumerLock&&) noexcept = default;

 private:
  std::shared_ptr<detail::LockFile> file_;
};

/// A handle on a database directory. Any number of threads may share one, and any number of
/// processes on one machine may open the same directory. Copies share the handle, which closes with
/// the last of them. After fork(), the child must open its own. Failures throw Error.
class Database {
 public:
  /// Opens a database, creating it if `path` is missing or an empty directory (Options::create).
  /// An older `schema` than the database's works, and never changes it. A newer one throws
  /// ErrorCode::schema_mismatch unless Options::migrate is set, as does one that does not fit.
  static Database open(const std::string& path, const Schema& schema, const Options& options = {});
  /// Opens an existing database, with the schema that it has. Opening one of an older format for
  /// writing upgrades it, which throws ErrorCode::busy while any other handle has it open.
  static Database open(const std::string& path, const Options& options = {});
  /// Creates a database. Throws ErrorCode::already_exists if `path` holds anything.
  static Database create(const std::string& path, const Schema& schema,
                         const Options& options = {});

  using TxnFunction = std::function<void(WriteTxn&)>;

  /// Runs `function` once, on this thread, as the only writer, and commits its net changes. Returns
  /// once they are durable; concurrent commits share one sync. If `function` throws, nothing is
  /// written and the exception passes on.
  ///
  /// Whatever `function` reads through a Database has every earlier commit, though not this
  /// transaction's own writes. That may take a sync, so reading through the WriteTxn is quicker.
  /// A write inside a write, or an endless wait for another commit, throws ErrorCode::misuse.
  Commit write(const TxnInfo& info, const TxnFunction& function) const;

  /// The same, but returns before the sync, so that one thread can keep the disk busy. Later
  /// transactions build on this one at once. Snapshots and subscribers see it when it is durable.
  PendingCommit write_async(const TxnInfo& info, const TxnFunction& function) const;

  /// The present state, with every commit that has returned.
  Snapshot snapshot() const;
  Revision revision() const { return snapshot().revision(); }
  Schema schema() const { return snapshot().schema(); }
  std::optional<std::uint64_t> last_index() const { return snapshot().last_index(); }

  /// A copy of a row as it is now. It holds no snapshot open, so it suits slow work.
  template <TypedTable Table, typename... Parts>
    requires detail::WholeKey<Table, Parts...>
  std::optional<typename Table::Record> get(const Table& table, const Parts&... key) const {
    const Snapshot now = snapshot();
    const auto view = now.get(table, key...);
    return view ? std::optional(view->to_value()) : std::nullopt;
  }

  /// The state just after a past revision, with the schema of that time and the consumers of now. A
  /// get costs in proportion to that row's later changes, and an index scan to all the changes
  /// since. Throws ErrorCode::not_found past the end, and trimmed below the floor; so may its
  /// reads, once a trim has passed it. It keeps this handle open.
  Snapshot snapshot_at(RevisionOrTime point) const;

  /// A row's changes since the floor, oldest first, through any deletes and new inserts, and even
  /// if its table was dropped. It costs in proportion to them, whatever the length of the log.
  std::vector<RowVersion> history(TableRef table, const KeyRef& key) const;
  template <TypedTable Table, typename... Parts>
    requires detail::WholeKey<Table, Parts...>
  std::vector<RowVersion> history(const Table&, const Parts&... key) const {
    return history(Table::table_definition(), detail::key_parts(key...));
  }
  /// For a row with too many changes to hold: shows them to `visit`, newest first, until that
  /// returns false.
  void walk_history(TableRef table, const KeyRef& key,
                    const std::function<bool(RowVersion)>& visit) const;

  /// What turns the state at `from` into that at `to`, which may be the earlier: see
  /// WriteTxn::apply(). Its rows have the later one's schema, so a table that was dropped
  /// between them is left out. It reads the log between them, and
  /// throws as snapshot_at() does.
  Diff diff(RevisionOrTime from, RevisionOrTime to) const;

  /// Reads the transactions that follow `after`. Throws ErrorCode::trimmed if that is below the
  /// floor, and ErrorCode::other_history if this database has no such revision or position.
  LogReader read_log(Revision after) const;
  LogReader read_log(Position after) const;

  /// A revision as it is, or the last one committed at or before a time. Throws ErrorCode::trimmed
  /// if that time is below the floor, and ErrorCode::not_found if the database did not exist yet.
  /// If the clock was set back and passed that time twice, the later pass counts, unless it leapt.
  Revision revision_at(RevisionOrTime point) const;

  /// Sleeps until there is a revision after `seen`. False if `wait` ends first.
  bool wait_past(Revision seen, const Wait& wait = {}) const;
  /// Sleeps until `condition` holds, trying it after each commit, bookkeeping included. False if
  /// `wait` ends first.
  bool wait_until(const std::function<bool(const Snapshot&)>& condition,
                  const Wait& wait = {}) const;

  /// Becomes the active instance of `consumer`, once no other is. Empty if `wait` ends first.
  std::optional<ConsumerLock> lock_consumer(std::string_view consumer, const Wait& wait = {}) const;
  /// Whether anyone holds that lock.
  bool consumer_is_active(std::string_view consumer) const;

  /// Replaces the schema, in one transaction. New indexes are built first, while other writers go
  /// on. Throws ErrorCode::schema_mismatch, naming each change that would misread stored rows, and
  /// unique_violation for a unique index over duplicates, even ones that were written meanwhile.
  Migration migrate(const Schema& schema, const MigrationOptions& options = {}) const;

  /// Makes `through` the floor: the log can be read after it, and the state at it, but nothing
  /// earlier. It works on a full disk. Throws ErrorCode::conflict, naming the consumer, if one has
  /// not read that far. A revision at or below the floor changes nothing.
  Trimmed trim(Revision through, const TrimOptions& options = {}) const;
  void set_retention(const RetentionPolicy& policy) const;
  RetentionPolicy retention() const;

  /// Makes every commit so far durable. Only `buffered` and asynchronous commits need it.
  void sync() const;
  /// Folds every commit so far into the tables' file now, as the background would in time.
  void fold() const;

  /// It counts rows, so it takes time in proportion to them.
  Stats stats() const;
  /// What this open found to cut from the log, if anything.
  std::optional<TornTail> torn_tail() const;
  const std::string& path() const;
  const Clock& clock() const;

  /// Syncs and closes now, for every copy, and throws where a destructor tells Options::on_error.
  /// Later calls, and calls that are waiting, throw ErrorCode::misuse. Snapshots stay readable.
  void close() const;

 private:
  friend struct detail::Handle;
  explicit Database(std::shared_ptr<detail::Engine> engine) : engine_(std::move(engine)) {}

  /// These throw if the handle may not be used.
  detail::Engine& engine() const;
  const std::shared_ptr<detail::Engine>& shared_engine() const;

  std::shared_ptr<detail::Engine> engine_;
};

}  // namespace wakedb
