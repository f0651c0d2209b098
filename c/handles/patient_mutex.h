#pragma once

#include <condition_variable>
#include <mutex>
#include <stop_token>

namespace wakedb::c {

/// A mutex for which a thread can stop waiting.
class PatientMutex {
 public:
  void lock() { lock_unless({}); }

  /// False if it is held, and the stop is requested before it is released.
  bool lock_unless(const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    if (is_held_ && !released_.wait(lock, stop, [this] { return !is_held_; })) return false;
    is_held_ = true;
    return true;
  }

  void unlock() {
    const std::lock_guard lock(mutex_);
    is_held_ = false;
    released_.notify_all();
  }

 private:
  std::mutex mutex_;
  std::condition_variable_any released_;
  bool is_held_ = false;
};

}  // namespace wakedb::c
