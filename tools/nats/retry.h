#pragma once

#include <wakedb/clock.h>

#include <chrono>
#include <functional>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>

namespace wakedb::nats {

struct Supervision {
  std::stop_token stop = {};
  /// How long an outage may last. By default, for ever.
  std::optional<Duration> timeout = {};
  /// Hears of outages, and of their end.
  std::function<void(std::string_view)> report = [](std::string_view) {};
};

/// A cluster that has just started can deny having a stream, or its messages.
inline constexpr std::chrono::seconds time_before_second_look(1);

/// Carries work through outages.
class Retry {
 public:
  explicit Retry(Supervision supervision) : supervision_(std::move(supervision)) {}

  /// Calls `session` until it returns or a stop is requested, pausing after each Outage. Throws
  /// Error at the timeout, and for a likely mistake before anything has worked.
  void run(const std::function<void()>& session);
  /// A session calls this whenever all is well.
  void working();

 private:
  Supervision supervision_;
  bool has_worked_ = false;
  std::optional<Instant> outage_began_;
  std::string reported_;
};

}  // namespace wakedb::nats
