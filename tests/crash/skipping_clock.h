#pragma once

#include <wakedb/clock.h>

#include <atomic>

namespace wakedb::testing {

/// The system's clock, plus the time that it was told to skip. Unlike a ManualClock, it leaves the
/// background at its usual pace. Any thread may use it, and any process that shares its memory.
class SkippingClock final : public Clock {
 public:
  Time now() const override { return Clock::system().now() + skipped(); }
  Instant steady() const override { return Clock::system().steady() + skipped(); }

  std::chrono::seconds skipped() const { return std::chrono::seconds(skipped_seconds_.load()); }
  void skip(std::chrono::seconds time) { skipped_seconds_ += time.count(); }

 private:
  std::atomic<std::chrono::seconds::rep> skipped_seconds_ = 0;
};

}  // namespace wakedb::testing
