#pragma once

#include <chrono>
#include <mutex>
#include <stop_token>
#include <string>
#include <utility>

namespace wakedb::program {

/// Keeps a daemon's calls of a program from racing those that a killed predecessor left running.
/// Each call inherits a shared lock on one file, and the first waits until nobody holds one. Only
/// the active instance of the daemon may make calls. Any thread may use it.
class CallLock {
 public:
  /// The file is made at the first call.
  explicit CallLock(std::string path) : path_(std::move(path)) {}

  /// One call's share. Its end frees the lock even if the call has left a process behind that has
  /// the descriptor.
  class Share {
   public:
    /// The first waits for up to `timeout`. Throws Error: io, or timed_out on a stop request.
    Share(CallLock& lock, std::chrono::milliseconds timeout, const std::stop_token& stop);
    ~Share();
    Share(const Share&) = delete;
    Share& operator=(const Share&) = delete;

    int descriptor() const { return descriptor_; }

   private:
    int descriptor_ = -1;
  };

 private:
  void await_predecessor(std::chrono::milliseconds timeout, const std::stop_token& stop);
  /// A new descriptor that holds the lock, or -1 if another is in the way.
  int try_lock(int kind) const;
  [[noreturn]] void fail(int error) const;

  const std::string path_;
  std::mutex mutex_;
  bool awaited_ = false;
};

}  // namespace wakedb::program
