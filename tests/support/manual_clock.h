#pragma once

#include <wakedb/clock.h>

#include <algorithm>
#include <atomic>

namespace wakedb::testing {

/// A clock that stands still until it is moved. Any thread may use it.
class ManualClock final : public Clock {
 public:
  /// 2030-01-01T00:00:00Z.
  static constexpr Time start{std::chrono::seconds(1893456000)};

  Time now() const override {
    return start + std::chrono::duration_cast<Time::duration>(elapsed() + skew_.load());
  }
  Instant steady() const override { return Instant(elapsed()); }
  Duration real_wait(Duration wanted) const override {
    return std::min<Duration>(wanted, std::chrono::milliseconds(1));
  }

  Duration elapsed() const { return Duration(elapsed_.load()); }
  void advance(Duration by) { elapsed_ += by.count(); }
  /// Sets the time of day off by this much, as a correction would.
  void skew(Duration by) { skew_ = by; }

 private:
  std::atomic<Duration::rep> elapsed_ = 0;
  std::atomic<Duration> skew_ = Duration::zero();
};

}  // namespace wakedb::testing
