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
#include "store/lookup_cache.h"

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

  MDB_txn* begin_read();
  void end_read(MDB_txn* txn) noexcept;
  /// Blocks while another thread or process has one.
  MDB_txn* begin_write();
  /// Frees the reader slots of dead processes, which would keep pages from being reused.
  void clear_dead_readers();

  /// The id of the version that a new `txn` reads, if that is sure.
  std::optional<std::uint64_t> version_of(MDB_txn* txn) const;
  /// One that is large enough for the version that `txn` reads.
  std::shared_ptr<LookupCache> lookup_cache(MDB_txn* txn);

  /// How much of the file LMDB has used. It never goes down.
  std::uint64_t used_bytes() const;
  /// Other processes may have mapped all that is used, so `bytes` must be at least that.
  void resize_file(std::uint64_t bytes) const;

  /// Throws the Error that an LMDB result stands for, unless it is success.
  void check(int result, std::string_view action) const {
    if (result != MDB_SUCCESS) fail(result, action);
  }
  [[noreturn]] void report_damage(std::string_view fault) const;

 private:
  LmdbEnvironment(std::string path, const Options& options, bool frozen);
  ~LmdbEnvironment();

  int open(const Options& options, std::uint64_t map_bytes);
  int descriptor() const;
  std::uint64_t file_bytes() const;
  [[noreturn]] void fail(int result, std::string_view action) const;

  const ForkGuard fork_guard_;
  const std::string path_;
  const bool frozen_;
  std::unique_ptr<MDB_env, void (*)(MDB_env*)> handle_{nullptr, mdb_env_close};
  MDB_dbi map_ = 0;

  std::mutex mutex_;
  /// Ended transactions, kept for their reader slots. They pin no pages.
  std::vector<MDB_txn*> idle_;
  std::shared_ptr<LookupCache> lookup_cache_;
};

}  // namespace wakedb::detail
