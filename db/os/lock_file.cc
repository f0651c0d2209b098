#include "os/lock_file.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <wakedb/error.h>

#include <algorithm>
#include <cerrno>
#include <thread>

#include "os/fork_guard.h"
#include "os/system_error.h"

namespace wakedb::detail {
namespace {

using namespace std::chrono_literals;

struct flock one_byte(Lock lock, short type) {
  struct flock range{};
  range.l_type = type;
  range.l_whence = SEEK_SET;
  range.l_start = static_cast<off_t>(lock);
  range.l_len = 1;
  return range;
}

}  // namespace

Lock consumer_lock(std::uint64_t name_hash) {
  return static_cast<Lock>((std::uint64_t{1} << 62U) | (name_hash >> 3U));
}

LockFile::LockFile(std::string path, bool writable) : path_(std::move(path)) {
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

bool LockFile::exclusive(Lock lock, const Deadline& deadline) {
  if (deadline.endless()) return set(lock, F_OFD_SETLKW, F_WRLCK);
  // The kernel offers no timed wait, so poll: eagerly at first, and then seldom enough to be idle.
  for (Duration pause = 50us; !try_exclusive(lock); pause += pause / 16) {
    if (deadline.over()) return false;
    pause = std::min<Duration>(pause, 100ms);
    std::this_thread::sleep_for(deadline.slice(pause));
  }
  return true;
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

std::unique_lock<ExclusiveLock> ExclusiveLock::acquire(const Deadline& deadline) {
  const auto timed_out = [&] {
    return Error(ErrorCode::timed_out,
                 fmt::format("timed out waiting for {}, which may be paused", holder_));
  };
  {
    std::unique_lock guard(mutex_);
    while (taken_) {
      if (deadline.over()) throw timed_out();
      released_.wait_for(guard, deadline.slice(1s));
    }
    taken_ = true;
  }
  try {
    if (!file_.exclusive(lock_, deadline)) throw timed_out();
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
