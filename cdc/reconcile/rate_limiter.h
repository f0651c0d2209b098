#pragma once

#include <wakedb/reconciler.h>

#include <optional>

namespace wakedb::detail {

/// Longer delays are cut to this, which keeps sums of times from overflowing.
inline constexpr Duration longest_delay = std::chrono::years(50);

/// A token bucket. It holds no lock and reads no clock.
class RateLimiter {
 public:
  /// With no limit, a call is always allowed.
  explicit RateLimiter(const std::optional<RateLimit>& limit);

  /// The earliest time for the next call.
  Instant allowed_at() const { return full_at_ ? *full_at_ - slack_ : Instant::min(); }
  void spend(Instant now);

 private:
  Duration interval_{};  // The time to earn one token.
  Duration slack_{};     // The time to earn all the tokens but one.
  std::optional<Instant> full_at_;
};

}  // namespace wakedb::detail
