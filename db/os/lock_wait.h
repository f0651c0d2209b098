#pragma once

#include <wakedb/clock.h>
#include <wakedb/detail/threads.h>
#include <wakedb/options.h>

#include <optional>
#include <stop_token>
#include <string_view>

namespace wakedb::detail {

using WaitHandler = decltype(Options::on_wait);

/// One wait for something that another thread or process holds. One thread at a time may use it.
class LockWait {
 public:
  /// It ends with `limit`, or when `handler` says so. The clock and the handler must outlive it.
  LockWait(const Clock& clock, Wait limit, const WaitHandler* handler = nullptr);

  /// Nothing can end it, so the waiter need never wake to ask.
  bool endless() const { return handler_ == nullptr && deadline_.endless(); }
  /// Whether to give up. `what` completes "waiting for". It may call the program's handler, so hold
  /// no mutex.
  bool over(std::string_view what) const noexcept;
  /// How long to block, in real time, before asking over() again.
  Duration slice() const;

 private:
  const Clock& clock_;
  const Deadline deadline_;
  const WaitHandler* const handler_;
  mutable std::optional<Instant> began_;
  mutable Instant last_asked_;
};

/// Throws ErrorCode::timed_out.
[[noreturn]] void give_up_waiting(std::string_view what);

}  // namespace wakedb::detail
