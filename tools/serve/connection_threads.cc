#include "serve/connection_threads.h"

#include <system_error>
#include <thread>

namespace wakedb::serve {

void ConnectionThreads::start(const std::function<void()>& serve) {
  std::unique_lock lock(mutex_);
  while (true) {
    ended_.wait(lock, [this] { return running_ < most_; });
    try {
      std::thread([this, serve] { run(serve); }).detach();
      ++running_;
      return;
    } catch (const std::system_error&) {
      // The system allows fewer threads than that.
      if (running_ == 0) throw;
      ended_.wait(lock);
    }
  }
}

void ConnectionThreads::wait_for_all() {
  std::unique_lock lock(mutex_);
  ended_.wait(lock, [this] { return running_ == 0; });
}

void ConnectionThreads::run(const std::function<void()>& serve) {
  serve();
  // Notified under the lock, since this object may be gone once that is free.
  const std::lock_guard guard(mutex_);
  --running_;
  ended_.notify_all();
}

}  // namespace wakedb::serve
