#pragma once

#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <string>
#include <string_view>

#include "os/descriptor.h"
#include "os/lock_wait.h"

namespace wakedb::detail {

/// The bytes of the identity file that are locked. The numbers are part of the disk format.
enum class Lock : std::uint64_t {
  gate = 0,      ///< Exclusive, while a handle opens.
  liveness = 1,  ///< Shared by every handle that uses the control file.
  writer = 2,    ///< Exclusive, for a transaction.
  syncer = 3,    ///< Exclusive, for a sync of the log.
  spare = 4,     ///< Exclusive, to make or take the spare segment.
  synced = 5,    ///< Shared by the handles that write with Durability::synced.
  buffered = 6,  ///< Shared by those that write with Durability::buffered.
  frozen = 7,    ///< Shared by the readers that cannot write the control file.
  folder = 8,    ///< Exclusive, to change the checkpoint.
  creation = 9,  ///< Exclusive, while the database is being made.
  pinning = 10,  ///< Shared by those who keep the whole log mapped, whatever trims remove.
  packer = 11,   ///< Exclusive, to write a pack.
  files = 12,    ///< Exclusive, to replace or remove files of the log.
  builder = 13,  ///< Exclusive, to migrate, or to clear away what a migration left unfinished.
  reserve = 15,  ///< Exclusive, to resize the reserve or use its space.
};

/// The byte that the active instance of a consumer locks.
Lock consumer_lock(std::uint64_t name_hash);

/// Open-file-description locks on single bytes of one file. They belong to this object and not to
/// a thread, end with it or its process, and are not inherited by exec() or fork().
class LockFile {
 public:
  /// Without `writable`, only shared locks can be taken.
  LockFile(std::string path, bool writable);
  ~LockFile();
  LockFile(const LockFile&) = delete;
  LockFile& operator=(const LockFile&) = delete;

  const std::string& path() const { return path_; }

  /// If the path has come to name another file, gives up all locks, opens that one and returns
  /// true.
  bool reopen_if_replaced();

  bool try_exclusive(Lock lock);
  /// False if the wait for `holder` ends first.
  bool exclusive(Lock lock, const LockWait& wait, std::string_view holder);
  /// Also turns an exclusive lock into a shared one. False if another holds it exclusively.
  bool try_shared(Lock lock);
  void unlock(Lock lock) noexcept;
  bool held_by_another(Lock lock) const;

 private:
  bool set(Lock lock, int command, short type);

  std::string path_;
  bool writable_;
  Descriptor descriptor_;
};

/// A lock that excludes the other threads of this handle as well as other handles.
class ExclusiveLock {
 public:
  ExclusiveLock(LockFile& file, Lock lock, std::string_view holder)
      : file_(file), lock_(lock), holder_(holder) {}

  /// Throws ErrorCode::timed_out if the wait ends first. A lock is never stolen.
  [[nodiscard]] std::unique_lock<ExclusiveLock> acquire(const LockWait& wait);
  void unlock() noexcept;
  /// Returns at a moment when no thread of this handle holds it or is next to.
  void wait_for_own_threads();

 private:
  void admit_next_thread() noexcept;

  LockFile& file_;
  Lock lock_;
  std::string_view holder_;
  std::mutex mutex_;
  std::condition_variable released_;
  bool taken_ = false;
};

}  // namespace wakedb::detail
