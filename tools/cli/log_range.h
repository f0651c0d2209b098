#pragma once

#include <wakedb/database.h>

#include <optional>
#include <stop_token>

#include "commands.h"
#include "program/stop_signal.h"

namespace wakedb::cli {

inline constexpr Parameter follow_flag{.name = "--follow",
                                       .help = "Wait for more, until --to or a signal"};

/// The part of the log that --after, --to and --follow select.
class LogRange {
 public:
  LogRange(const Database& database, const Arguments& arguments);

  /// By default, the floor.
  Revision after() const { return after_; }
  /// The last revision wanted. Without --follow it is one that exists already.
  Revision to() const { return to_; }

  /// With --follow, a signal or a closed pipe requests a stop.
  std::stop_token stop() const { return signal_ ? signal_->token() : std::stop_token(); }

  /// `source.next()`, after calling `flush` if that has to wait. Empty after a stop.
  template <typename Source, typename Flush>
  auto next(Source& source, const Flush& flush) const {
    if (auto item = source.next(Wait(Duration::zero(), stop()))) return item;
    flush();
    return source.next(stop());
  }

 private:
  std::optional<program::StopSignal> signal_;
  Revision after_ = 0;
  Revision to_ = 0;
};

/// What LogRange reads, without --after. A time there cannot be looked up once it is trimmed, which
/// must not stop a consumer that is long past it.
Arguments without_after(const Arguments& arguments);

/// For a consumer that has another active instance: with --follow it says that this one stands by,
/// and otherwise it throws ErrorCode::busy.
void stand_by_or_refuse(std::string_view command, const std::string& consumer,
                        const Arguments& arguments);

}  // namespace wakedb::cli
