#pragma once

#include <wakedb/options.h>

#include <cstdint>
#include <memory>
#include <mutex>
#include <string>

#include "os/directory.h"
#include "store/checkpoint.h"

// The tables' file can be replaced while handles are live. The control file counts the
// replacements, and a handle that finds another count than its own opens the file again.
//
// LMDB finds its lock file by path, so that file must change together with the tables' file. No
// system call does both. Instead, the tables are opened and switched only under the gate, and
// whoever takes the gate first finishes a switch that was cut short.
namespace wakedb::detail {

/// Makes the file at `path` the database's tables. It must be durable, open nowhere, and hold all
/// that was logged. The caller holds the writer lock, the folder's lock and the gate.
void switch_tables(const Directory& directory, const std::string& path);

/// A handle's hold on whichever tables' file is the database's. Any thread may call it.
class LiveTables {
 public:
  /// Opens the present one. `directory` holds the gate.
  LiveTables(Directory& directory, const Options& options);

  /// Moves over first, if the file was replaced. Readers of the old one go on undisturbed.
  std::shared_ptr<const Checkpoint> current();
  /// For recovery, during which the control file means nothing.
  const std::shared_ptr<const Checkpoint>& opened_first() const { return checkpoint_; }
  /// Lets go of a file that was replaced, so that it leaves the disk with its last reader.
  void release_replaced();
  /// Readers that exist go on, and current() throws ErrorCode::misuse.
  void close();

 private:
  /// Null if it must be opened again.
  std::shared_ptr<const Checkpoint> held();
  std::shared_ptr<const Checkpoint> open(std::shared_ptr<LockFile> freeze);

  const Directory& directory_;
  const Options options_;
  ExclusiveLock gate_;

  std::mutex mutex_;
  std::shared_ptr<const Checkpoint> checkpoint_;
  std::uint64_t generation_ = 0;
  bool closed_ = false;
};

}  // namespace wakedb::detail
