#include "os/lock_file.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/stat.h>
#include <wakedb/detail/threads.h>

#include <cerrno>
#include <future>
#include <utility>

#include "os/fork_guard.h"
#include "os/system_error.h"

namespace wakedb::detail {
namespace {

struct flock one_byte(Lock lock, short type) {
  struct flock range{};
  range.l_type = type;
  range.l_whence = SEEK_SET;
  range.l_start = static_cast<off_t>(lock);
  range.l_len = 1;
  return range;
}

std::pair<dev_t, ino_t> device_and_inode_of(const Descriptor& file, const std::string& path) {
  struct stat found{};
  if (::fstat(file.number(), &found) != 0) throw_system_error(errno, "examine", path);
  return {found.st_dev, found.st_ino};
}

}  // namespace

Lock consumer_lock(std::uint64_t name_hash) {
  return static_cast<Lock>((std::uint64_t{1} << 62U) | (name_hash >> 3U));
}

LockFile::LockFile(std::string path, bool writable) : path_(std::move(path)), writable_(writable) {
  const auto no_forks = ForkGuard::hold_forks();
  descriptor_ = Descriptor::open(path_, writable ? O_RDWR : O_RDONLY);
  if (!descriptor_) throw_system_error(ENOENT, "open", path_);
  ForkGuard::close_in_children(descriptor_);
}

LockFile::~LockFile() {
  // Unlock first: a child between vfork() and exec() still shares the description.
  struct flock everything = one_byte(Lock::gate, F_UNLCK);
  everything.l_len = 0;
  if (descriptor_) ::fcntl(descriptor_.number(), F_OFD_SETLK, &everything);
  const auto no_forks = ForkGuard::hold_forks();
  ForkGuard::forget(descriptor_);
}

bool LockFile::reopen_if_replaced() {
  LockFile present(path_, writable_);
  if (device_and_inode_of(present.descriptor_, path_) == device_and_inode_of(descriptor_, path_))
    return false;
  const auto no_forks = ForkGuard::hold_forks();
  std::swap(descriptor_, present.descriptor_);
  return true;
}

bool LockFile::set(Lock lock, int command, short type) {
  struct flock range = one_byte(lock, type);
  while (::fcntl(descriptor_.number(), command, &range) != 0) {
    if (errno == EAGAIN || errno == EACCES) return false;
    if (errno != EINTR) throw_system_error(errno, "lock", path_);
  }
  return true;
}

bool LockFile::try_exclusive(Lock lock) { return set(lock, F_OFD_SETLK, F_WRLCK); }

bool LockFile::try_shared(Lock lock) { return set(lock, F_OFD_SETLK, F_RDLCK); }

bool LockFile::exclusive(Lock lock, const LockWait& wait, std::string_view holder) {
  if (wait.endless()) return set(lock, F_OFD_SETLKW, F_WRLCK);
  if (try_exclusive(lock)) return true;
  if (wait.over(holder)) return false;

  // The kernel offers no timed wait, and one who polled would starve behind busy writers. So a
  // thread waits in the kernel's queue, and is cancelled if we give up.
  std::promise<void> returned;
  const std::future<void> has_returned = returned.get_future();
  // Not on that thread's stack, where cancelling would leave AddressSanitizer's marks around it.
  struct flock range = one_byte(lock, F_WRLCK);
  std::jthread waiter = start_quiet_thread([&](const std::stop_token&) {
    while (::fcntl(descriptor_.number(), F_OFD_SETLKW, &range) != 0 && errno == EINTR) {
    }
    returned.set_value();
  });
  while (has_returned.wait_for(wait.slice()) != std::future_status::ready) {
    if (!wait.over(holder)) continue;
    ::pthread_cancel(waiter.native_handle());
    break;
  }
  waiter.join();
  // If the lock was granted, even at the last moment, it is ours already and this succeeds.
  return try_exclusive(lock);
}

void LockFile::unlock(Lock lock) noexcept {
  struct flock range = one_byte(lock, F_UNLCK);
  ::fcntl(descriptor_.number(), F_OFD_SETLK, &range);
}

bool LockFile::held_by_another(Lock lock) const {
  struct flock range = one_byte(lock, F_WRLCK);
  if (::fcntl(descriptor_.number(), F_OFD_GETLK, &range) != 0) {
    throw_system_error(errno, "examine the locks of", path_);
  }
  return range.l_type != F_UNLCK;
}

std::unique_lock<ExclusiveLock> ExclusiveLock::acquire(const LockWait& wait) {
  {
    std::unique_lock guard(mutex_);
    if (wait.endless()) released_.wait(guard, [this] { return !taken_; });
    while (taken_) {
      guard.unlock();
      const bool over = wait.over(holder_);
      guard.lock();
      // Whoever is woken for a free lock must take it, or the next in line would sleep on.
      if (!taken_) break;
      if (over) give_up_waiting(holder_);
      released_.wait_for(guard, wait.slice());
    }
    taken_ = true;
  }
  try {
    if (!file_.exclusive(lock_, wait, holder_)) give_up_waiting(holder_);
  } catch (...) {
    admit_next_thread();
    throw;
  }
  return {*this, std::adopt_lock};
}

void ExclusiveLock::unlock() noexcept {
  file_.unlock(lock_);
  admit_next_thread();
}

void ExclusiveLock::wait_for_own_threads() {
  std::unique_lock guard(mutex_);
  released_.wait(guard, [this] { return !taken_; });
  released_.notify_one();
}

void ExclusiveLock::admit_next_thread() noexcept {
  {
    const std::lock_guard guard(mutex_);
    taken_ = false;
  }
  released_.notify_one();
}

}  // namespace wakedb::detail
