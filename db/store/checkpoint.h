#pragma once

#include <wakedb/options.h>
#include <wakedb/stats.h>

#include <cstdint>
#include <exception>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "os/directory.h"
#include "os/fork_guard.h"
#include "store/head.h"
#include "store/pinned_version.h"
#include "store/stored_entry.h"
#include "store/tree_cursor.h"
#include "store/write_guard.h"

struct MDB_txn;
struct MDB_cursor;

namespace wakedb::detail {

/// A message about a fault in the tables, followed by how to mend them.
std::string with_tables_remedy(std::string_view fault);
/// Throws ErrorCode::damaged for a fault in the tables, and says how to mend them.
[[noreturn]] void report_damaged_tables(std::string_view fault);

/// The store as it was at one place in the log, kept in LMDB. Any thread may call it.
class Checkpoint {
 public:
  /// Makes a tables' file that has folded nothing, at `path`.
  static void create(const Location& location, const std::string& path, const Options& options);

  /// Throws ErrorCode::damaged if the file is missing, cut or another database's. Given a `freeze`,
  /// it is read without LMDB's locks, and that lock is held until the last reader is gone.
  Checkpoint(const Location& location, const std::string& path, const Options& options,
             std::shared_ptr<LockFile> freeze);

  /// Lets go of the file. Readers and writers that exist go on; new ones throw ErrorCode::misuse.
  void close();

  /// The size of the pages that hold entries, leaving out the free ones.
  std::uint64_t live_bytes() const;
  /// Fills in the file's size and the open snapshots.
  void describe(Stats& stats) const;

 private:
  friend class CheckpointReader;
  friend class CheckpointWriter;
  Checkpoint(std::shared_ptr<LmdbEnvironment> environment, std::uint64_t database_id)
      : environment_(std::move(environment)), database_id_(database_id) {}

  std::shared_ptr<LmdbEnvironment> environment() const;

  mutable std::mutex mutex_;
  std::shared_ptr<LmdbEnvironment> environment_;
  std::uint64_t database_id_;
};

/// One version of the checkpoint, whose entries live as long as this does. One thread at a time may
/// use it. A read that meets damage throws ErrorCode::damaged, and never gives a wrong answer.
class CheckpointReader {
 public:
  explicit CheckpointReader(const Checkpoint& checkpoint)
      : CheckpointReader(checkpoint.environment(), checkpoint.database_id_) {}

  const Head& head() const { return version_.known().head; }
  /// The place that the last fold set out for. If that is past the head, some entries are from
  /// there already, and this can be read only under an overlay that gets that far.
  Place reach() const { return version_.known().reach; }
  std::optional<Entry> find(std::string_view key) const;
  /// The same, and quicker for a key that this process has found since the file last changed.
  std::optional<Entry> find_again(std::string_view key, std::uint64_t key_hash) const;
  /// Gives that a start, while the caller looks elsewhere.
  void expect_again(std::uint64_t key_hash) const;
  const Pages& pages() const { return version_.pages(); }

 private:
  friend class CheckpointCursor;

  CheckpointReader(std::shared_ptr<LmdbEnvironment> environment, std::uint64_t database_id);
  void decode(std::string_view key, std::string_view value, KeyedEntry& decoded) const;

  PinnedVersion version_;
  std::uint64_t database_id_;
  /// Copies of values that LMDB left unaligned.
  mutable std::vector<std::vector<std::uint64_t>> realigned_;
};

/// Walks a range of a CheckpointReader's keys. The reader and the range must outlive it.
class CheckpointCursor {
 public:
  CheckpointCursor(const CheckpointReader& reader, const KeyRange& range, Direction direction);

  bool valid() const { return valid_; }
  std::string_view key() const { return current_.key; }
  const Entry& entry() const { return current_.entry; }
  void advance();

 private:
  void show_next();
  bool gather_long_keys();

  const CheckpointReader& reader_;
  const KeyRange& range_;
  const Direction direction_;
  /// It is on the current entry, or just past the long keys that were gathered.
  TreeCursor tree_;
  /// Long keys with the same first bytes, sorted, with the next to show at the back.
  std::vector<KeyedEntry> long_keys_;
  KeyedEntry current_;
  bool valid_ = false;
  /// A caller that goes on after damage meets it again, rather than a gap or an early end.
  std::exception_ptr failure_;
};

/// A change to the checkpoint, which is made whole and durable by commit() or not at all. There is
/// one at a time among all processes, and it stays on the thread that began it. A call that would
/// build on damage throws ErrorCode::damaged instead.
class CheckpointWriter {
 public:
  explicit CheckpointWriter(const Checkpoint& checkpoint);

  /// Whether that put would change nothing.
  bool holds(std::string_view key, const Entry& entry);
  void put(std::string_view key, const Entry& entry);
  void erase(std::string_view key);
  /// Erases the first `most_keys` of a space, or all if it has fewer.
  void erase_first(Space space, std::size_t most_keys);
  void set_reach(Place place);
  void commit();

  std::uint64_t bytes_put() const { return bytes_put_; }

 private:
  std::optional<std::string_view> get(std::string_view stored);

  std::shared_ptr<LmdbEnvironment> environment_;
  std::uint64_t database_id_;
  std::unique_ptr<MDB_txn, void (*)(MDB_txn*)> txn_;
  /// The version that this changes.
  std::shared_ptr<const KnownVersion> base_;
  WriteGuard guard_;
  MDB_cursor* cursor_ = nullptr;
  std::string key_storage_;
  std::uint64_t bytes_put_ = 0;
  bool has_changed_ = false;
};

}  // namespace wakedb::detail
