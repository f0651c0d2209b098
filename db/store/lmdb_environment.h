#pragma once

#include <lmdb.h>
#include <wakedb/options.h>

#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "os/directory.h"
#include "os/fork_guard.h"
#include "store/lmdb_lock_file.h"
#include "store/mapped_tables.h"

namespace wakedb::detail {

// Its development branches call themselves 0.9.70 and above.
static_assert(MDB_VERSION_MAJOR == 0 && MDB_VERSION_MINOR == 9 && MDB_VERSION_PATCH < 70,
              "the file format of LMDB 0.9 is part of wakedb's");

/// The tables' file, open in LMDB. A second open in one process would wipe LMDB's table of readers,
/// so all handles on one file share this. Any thread may call it.
class LmdbEnvironment {
 public:
  /// A `frozen` one is read-only and takes no locks. The file must exist; if it is empty, LMDB
  /// makes it a new database.
  static std::shared_ptr<LmdbEnvironment> share(const Location& location, const std::string& path,
                                                const Options& options, bool frozen);

  LmdbEnvironment(const LmdbEnvironment&) = delete;
  LmdbEnvironment& operator=(const LmdbEnvironment&) = delete;

  MDB_env* handle() const { return handle_.get(); }
  MDB_dbi map() const { return map_; }
  bool frozen() const { return frozen_; }
  MappedTables& tables() { return tables_; }

  MDB_txn* begin_read();
  void end_read(MDB_txn* txn) noexcept;
  /// Blocks while another thread or process has one.
  MDB_txn* begin_write();
  /// Frees the reader slots of dead processes, which would keep pages from being reused.
  void clear_dead_readers();

  /// How much of the file LMDB has used. It never goes down.
  std::uint64_t used_bytes() const;
  /// Other processes may have mapped all that is used, so `bytes` must be at least that.
  void resize_file(std::uint64_t bytes) const;

  /// After a commit has failed, makes the meta page that it would have written what it was before.
  void restore_meta_page(const MetaPage& before);

  /// Throws the Error that an LMDB result stands for, unless it is success.
  void check(int result, std::string_view action) const {
    if (result != MDB_SUCCESS) fail(result, action);
  }
  [[noreturn]] void report_damage(std::string_view fault) const;

 private:
  LmdbEnvironment(const Location& location, std::string path, const Options& options, bool frozen);
  ~LmdbEnvironment();

  int open(std::uint64_t map_bytes);
  int descriptor() const;
  std::unique_ptr<MappingWatch> watch_lock_file() const;
  /// Whether LMDB can store into its lock file without a crash.
  bool has_room_for_locks() const noexcept;
  /// Throws unless LMDB can safely touch its meta pages and its lock file.
  void check_files() const;
  [[noreturn]] void fail(int result, std::string_view action) const;

  const ForkGuard fork_guard_;
  const std::string path_;
  const bool frozen_;
  MappedTables tables_;
  /// A frozen one has none.
  std::optional<LmdbLockFile> lock_file_;
  std::unique_ptr<MDB_env, void (*)(MDB_env*)> handle_{nullptr, mdb_env_close};
  /// LMDB's own mappings. It would crash on zeros, so a fault there ends the process.
  std::vector<Mapping> watched_;
  MDB_dbi map_ = 0;

  std::mutex mutex_;
  /// Ended transactions, kept for their reader slots. They pin no pages.
  std::vector<MDB_txn*> idle_;
  /// Transactions that could not be ended, because the disk had no room for the lock file.
  std::vector<MDB_txn*> unended_;
};

}  // namespace wakedb::detail
