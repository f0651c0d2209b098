#pragma once

#include <chrono>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <utility>

namespace wakedb {

using Time = std::chrono::sys_time<std::chrono::microseconds>;
using Instant = std::chrono::steady_clock::time_point;
using Duration = std::chrono::nanoseconds;

/// "2026-12-25T10:00:00.000000Z". Call it as wakedb::to_string, since Time is a type of std.
std::string to_string(Time time);
/// Reads a time of RFC 3339 such as that, or "2026-12-25 10:00:00 UTC", "2026-12-25 10:00",
/// "2026-12-25" or "7d ago". One with no zone is local. What is finer than a microsecond is
/// dropped. Empty if the text is no time, or is a local one that the clocks skipped or showed
/// twice.
std::optional<Time> parse_time(std::string_view text);

/// wakedb's only source of time. Replace it to test timeouts and retries without sleeping.
/// Any thread may call it.
class Clock {
 public:
  virtual ~Clock() = default;

  /// The time of day, which stamps transactions.
  virtual Time now() const = 0;
  /// A time that never goes back, which measures timeouts. Retention finds leaps of now() by
  /// comparing the two, so it should count from the same moment in every process.
  virtual Instant steady() const = 0;
  /// How long to block, in real time, when `wanted` is still to pass on this clock. A clock that
  /// is moved by hand returns a millisecond or so, and is then looked at again.
  virtual Duration real_wait(Duration wanted) const { return wanted; }

  static const Clock& system();
};

/// How long a call may block: made from a timeout, a stop token or both. By default, for ever.
struct Wait {
  Wait() = default;
  template <typename Rep, typename Period>
  Wait(std::chrono::duration<Rep, Period> limit) {
    // A limit too long for a Duration is no limit.
    if (std::chrono::duration<double>(limit) < Duration::max() / 2) {
      timeout = std::chrono::duration_cast<Duration>(limit);
    }
  }
  Wait(std::stop_token token) : stop(std::move(token)) {}
  Wait(std::optional<Duration> limit, std::stop_token token)
      : timeout(limit), stop(std::move(token)) {}

  /// Returns at once.
  static Wait none() { return Duration::zero(); }

  std::optional<Duration> timeout;
  std::stop_token stop;
};

/// A Wait that has begun, for calls that block more than once. The clock must outlive it.
class Deadline {
 public:
  Deadline(const Clock& clock, Wait wait);

  /// The time is up, or a stop was requested.
  bool over() const;
  /// Neither a timeout nor a stop can end it.
  bool endless() const { return !end_ && !stop_.stop_possible(); }
  const std::stop_token& stop() const { return stop_; }
  /// What is left, to pass on to a call that blocks.
  Wait rest() const;
  /// How long to block, in real time, before asking over() again.
  Duration slice(Duration at_most) const;

 private:
  const Clock* clock_;
  std::optional<Instant> end_;
  std::stop_token stop_;
};

}  // namespace wakedb
