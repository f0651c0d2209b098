#pragma once

#include <wakedb/clock.h>

#include <functional>
#include <optional>
#include <stop_token>
#include <thread>

namespace wakedb::detail {

/// Starts a thread on which no signal is delivered, so that the program's own handling is
/// undisturbed. It is not for the program's functions: a process that one starts would inherit the
/// blocked signals.
std::jthread start_quiet_thread(std::function<void(std::stop_token)> body);

/// Sleeps, and returns early at a stop request.
void pause(Duration length, const std::stop_token& stop);

/// While it lives, a stop request ends this thread's waits for other writers, as a timeout would.
/// Whoever is to join a thread needs that, if it may itself be holding the writer lock.
class LockInterruption {
 public:
  /// With a `timeout`, those waits also end once that much real time has passed from now.
  explicit LockInterruption(std::stop_token stop, std::optional<Duration> timeout = {});
  ~LockInterruption();
  LockInterruption(const LockInterruption&) = delete;
  LockInterruption& operator=(const LockInterruption&) = delete;

  /// `timeout`, cut short by the innermost one of this thread if there is any.
  static Wait limit(std::optional<Duration> timeout = {});

 private:
  const Deadline deadline_;
  const LockInterruption* const outer_;
};

/// While it lives, `limit` ends each of this thread's waits for a sync that another has begun. A
/// commit then throws ErrorCode::outcome_unknown.
class SyncInterruption {
 public:
  explicit SyncInterruption(Wait limit);
  ~SyncInterruption();
  SyncInterruption(const SyncInterruption&) = delete;
  SyncInterruption& operator=(const SyncInterruption&) = delete;

  /// That of this thread's innermost one, or else none.
  static Wait limit();

 private:
  const Wait limit_;
  const SyncInterruption* const outer_;
};

}  // namespace wakedb::detail
