#pragma once

#include <wakedb/clock.h>
#include <wakedb/detail/threads.h>

#include <atomic>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <optional>
#include <thread>

#include "os/error_reporter.h"

namespace wakedb::detail {

/// Runs a task in the background: on request and, given a period, that often too. Its thread starts
/// at the first request. A failure is reported, and only ends that run.
class Worker {
 public:
  Worker(const Clock& clock, ErrorReporter& errors, BackgroundTask kind,
         std::optional<Duration> period, std::function<void()> task)
      : clock_(clock), errors_(errors), kind_(kind), period_(period), task_(std::move(task)) {}
  ~Worker() { stop(); }

  /// Starts the thread, and leaves the first run to the period.
  void start() noexcept { wake(false); }
  /// Has the task start once more after this call. Cheap when that is already due.
  void request() noexcept { wake(true); }
  /// Waits for a run in progress, unless that is waiting for another writer, and ignores later
  /// requests. Only one thread may call it.
  void stop();

 private:
  void wake(bool to_run) noexcept;
  void run(const std::stop_token& stop);

  const Clock& clock_;
  ErrorReporter& errors_;
  const BackgroundTask kind_;
  const std::optional<Duration> period_;
  const std::function<void()> task_;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::atomic<bool> requested_ = false;
  bool stopped_ = false;
  std::jthread thread_;
};

}  // namespace wakedb::detail
