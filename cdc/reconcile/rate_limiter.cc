#include "reconcile/rate_limiter.h"

#include <algorithm>

namespace wakedb::detail {
namespace {

Duration from_seconds(double seconds) {
  const std::chrono::duration<double> wanted(seconds);
  return wanted < longest_delay ? std::chrono::round<Duration>(wanted) : longest_delay;
}

}  // namespace

RateLimiter::RateLimiter(const std::optional<RateLimit>& limit) {
  if (!limit) return;
  interval_ = from_seconds(1 / limit->per_second);
  slack_ = from_seconds(std::chrono::duration<double>(interval_).count() * (limit->burst - 1));
}

void RateLimiter::spend(Instant now) {
  if (interval_ > Duration::zero()) full_at_ = std::max(full_at_.value_or(now), now) + interval_;
}

}  // namespace wakedb::detail
