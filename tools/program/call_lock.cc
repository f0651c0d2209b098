#include "program/call_lock.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <unistd.h>
#include <wakedb/error.h>

#include <cerrno>
#include <system_error>
#include <thread>

namespace wakedb::program {
namespace {

constexpr std::chrono::milliseconds pause_between_tries{20};

// Closing alone would leave the lock with any process that has a copy of the descriptor.
void unlock(int descriptor) {
  ::flock(descriptor, LOCK_UN);
  ::close(descriptor);
}

}  // namespace

CallLock::Share::Share(CallLock& lock, std::chrono::milliseconds timeout,
                       const std::stop_token& stop) {
  lock.await_predecessor(timeout, stop);
  descriptor_ = lock.try_lock(LOCK_SH);
  if (descriptor_ < 0) lock.fail(EWOULDBLOCK);
}

CallLock::Share::~Share() { unlock(descriptor_); }

void CallLock::await_predecessor(std::chrono::milliseconds timeout, const std::stop_token& stop) {
  const std::lock_guard guard(mutex_);
  const auto deadline = std::chrono::steady_clock::now() + timeout;
  while (!awaited_) {
    if (const int descriptor = try_lock(LOCK_EX); descriptor >= 0) {
      unlock(descriptor);
      awaited_ = true;
    } else if (std::chrono::steady_clock::now() >= deadline) {
      // The holder may be a server that an interrupted call began. A new file is free of it.
      if (::unlink(path_.c_str()) != 0) fail(errno);
    } else if (stop.stop_requested()) {
      throw Error(ErrorCode::timed_out, "stopped while an earlier instance's call was running");
    } else {
      std::this_thread::sleep_for(pause_between_tries);
    }
  }
}

int CallLock::try_lock(int kind) const {
  const int descriptor = ::open(path_.c_str(), O_RDONLY | O_CREAT | O_CLOEXEC, 0666);
  if (descriptor < 0) fail(errno);
  if (::flock(descriptor, kind | LOCK_NB) == 0) return descriptor;
  const int error = errno;
  ::close(descriptor);
  if (error != EWOULDBLOCK) fail(error);
  return -1;
}

void CallLock::fail(int error) const {
  throw Error(ErrorCode::io,
              fmt::format("cannot lock {}: {}", path_, std::generic_category().message(error)));
}

}  // namespace wakedb::program
