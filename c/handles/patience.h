#pragma once

#include <wakedb/detail/threads.h>

#include <cstdint>
#include <optional>
#include <stop_token>

#include "handles/alarm.h"
#include "handles/handle.h"

namespace wakedb::c {

/// Closing it is what requests it.
class StopHandle final : public Handle {
 public:
  static constexpr std::string_view argument = "stop";
  StopHandle() : Handle(nullptr, "stop") {}

 private:
  void shut() override {}
};

/// Microseconds, cut to a century so that no clock overflows.
Duration duration_of(std::int64_t microseconds);

/// The end of a wait for an Errand, which closing a handle does not cut short.
Deadline deadline_of(std::int64_t timeout_us, const wakedb_stop* stop);

/// One call's wait. It ends with its timeout, its stop, or the closing of its handle.
class Patience {
 public:
  /// Throws WAKEDB_CANCELLED if the stop is requested already. `handle` may be null.
  Patience(const Handle* handle, std::int64_t timeout_us, const wakedb_stop* stop);

  /// What is left of it.
  Wait rest() const { return deadline_.rest(); }
  /// A wait that does not sleep, but that can still be cancelled.
  Wait poll() const { return {Duration::zero(), ended_.get_token()}; }
  /// Makes such a poll end with the timeout too, though not before it has had time to get on.
  void limit_polls(Alarm& alarm);
  bool is_over() const { return deadline_.over(); }

  /// Throws the reason for which it ended.
  [[noreturn]] void give_up() const;

  /// Runs `body`, whose waits for other writers and openers end when this does. So do those for
  /// another's sync, but with ErrorCode::outcome_unknown, and so not for a short timeout.
  template <typename Body>
  auto while_locking(const Body& body) const {
    const detail::LockInterruption interruption(ended_.get_token(), rest().timeout);
    const detail::SyncInterruption sync_interruption(rest_for_syncs());
    try {
      return body();
    } catch (const Error& error) {
      if (error.code() == ErrorCode::timed_out && ended_.stop_requested()) give_up();
      throw;
    }
  }

 private:
  Wait rest_for_syncs() const;

  struct End {
    void operator()() const { ended->request_stop(); }
    std::stop_source* ended;
  };

  const Handle* const handle_;
  const std::stop_token stop_;
  /// A reconciler that is closed inside a write ends its workers' waits this way.
  const std::stop_token interruption_;
  std::stop_source ended_;
  const Deadline deadline_;
  const std::stop_callback<End> on_close_;
  const std::stop_callback<End> on_stop_;
  const std::stop_callback<End> on_interruption_;
  std::optional<Alarm::Setting> alarm_;
};

}  // namespace wakedb::c
