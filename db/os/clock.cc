#include <wakedb/clock.h>

#include <algorithm>

namespace wakedb {
namespace {

class SystemClock final : public Clock {
 public:
  Time now() const override {
    return std::chrono::time_point_cast<Time::duration>(std::chrono::system_clock::now());
  }
  Instant steady() const override { return std::chrono::steady_clock::now(); }
};

}  // namespace

const Clock& Clock::system() {
  // Never destroyed: a database in static storage may still use it at exit.
  static const Clock* const clock = new SystemClock;
  return *clock;
}

Deadline::Deadline(const Clock& clock, Wait wait) : clock_(&clock), stop_(std::move(wait.stop)) {
  if (wait.timeout && *wait.timeout < Duration::max() / 2) end_ = clock.steady() + *wait.timeout;
}

bool Deadline::over() const {
  return stop_.stop_requested() || (end_ && clock_->steady() >= *end_);
}

Wait Deadline::rest() const {
  if (!end_) return stop_;
  return {std::max(Duration::zero(), *end_ - clock_->steady()), stop_};
}

Duration Deadline::slice(Duration at_most) const {
  if (!end_) return at_most;
  return std::min(at_most, clock_->real_wait(*rest().timeout));
}

}  // namespace wakedb
