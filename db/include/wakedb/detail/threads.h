#pragma once

#include <functional>
#include <stop_token>
#include <thread>

namespace wakedb::detail {

/// Starts a thread on which no signal is delivered, so that the program's own handling is
/// undisturbed. It is not for the program's functions: a process that one starts would inherit the
/// blocked signals.
std::jthread start_quiet_thread(std::function<void(std::stop_token)> body);

/// While it lives, a stop request ends this thread's waits for other writers, as a timeout would.
/// Whoever is to join a thread needs that, if it may itself be holding the writer lock.
class LockInterruption {
 public:
  explicit LockInterruption(std::stop_token stop);
  ~LockInterruption();
  LockInterruption(const LockInterruption&) = delete;
  LockInterruption& operator=(const LockInterruption&) = delete;

 private:
  const std::stop_token stop_;
  const std::stop_token* const outer_;
};

}  // namespace wakedb::detail
