#pragma once

#include <condition_variable>
#include <cstddef>
#include <functional>
#include <mutex>

namespace wakedb::serve {

/// Gives each connection a thread of its own. In a pool, a few that are silent would keep all the
/// rest waiting.
class ConnectionThreads {
 public:
  explicit ConnectionThreads(std::size_t most) : most_(most) {}

  /// Waits while the most that are allowed are running.
  void start(const std::function<void()>& serve);
  void wait_for_all();

 private:
  void run(const std::function<void()>& serve);

  const std::size_t most_;
  std::mutex mutex_;
  std::condition_variable ended_;
  std::size_t running_ = 0;
};

}  // namespace wakedb::serve
