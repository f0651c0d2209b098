#pragma once

#include <wakedb/clock.h>

#include <atomic>
#include <cstdint>

namespace wakedb::detail {

/// A futex in shared memory, which costs a waker no system call while nobody sleeps. A sleeper
/// calls prepare(), checks its condition, and then sleep(). One that is killed leaves nothing
/// stuck.
class WakeWord {
 public:
  std::uint32_t prepare() { return word_.fetch_or(has_sleepers) | has_sleepers; }
  /// Returns at the first wake() since prepare(), after `limit`, or for no reason.
  void sleep(std::uint32_t prepared, Duration limit);
  /// Wakes every sleeper in every process. Change their condition first.
  void wake();

 private:
  // The other bits count wakes, so that a sleeper notices one that came before it slept.
  static constexpr std::uint32_t has_sleepers = 1;

  std::atomic<std::uint32_t> word_{0};
};

}  // namespace wakedb::detail
