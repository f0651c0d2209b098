#pragma once

#include <wakedb/clock.h>

#include <atomic>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

namespace wakedb::detail {

/// Runs `store` on a thread of its own when asked, and then rests for a moment. So one request is
/// served at once, a stream of them shares a few writes a second, and none costs nothing.
class Bookkeeper {
 public:
  /// `store` may not throw, and runs with signals blocked. The clock must outlive it.
  Bookkeeper(const Clock& clock, std::function<void()> store);
  ~Bookkeeper() { stop(); }

  /// Has `store` start once more after this call. Any thread may call these.
  void request();
  /// The same, cutting the rest short.
  void hurry();
  /// Ends the wait of any run, now or later, for another writer.
  void interrupt() { interruption_.request_stop(); }
  /// Waits for a run in progress, and starts no other. One thread at a time may call it.
  void stop();

 private:
  void run();

  const Clock& clock_;
  const std::function<void()> store_;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::atomic<bool> requested_ = false;
  bool hurried_ = false;
  bool stopped_ = false;
  std::stop_source interruption_;
  std::jthread thread_;
};

}  // namespace wakedb::detail
