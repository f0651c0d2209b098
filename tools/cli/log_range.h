#pragma once

#include <wakedb/database.h>

#include <optional>
#include <stop_token>
#include <string_view>

#include "commands.h"
#include "program/stop_signal.h"

namespace wakedb::cli {

inline constexpr Parameter after_option{
    .name = "--after",
    .value = "REV",
    .help = "Start after a revision, an RFC 3339 time or \"now\""};
inline constexpr Parameter to_option{
    .name = "--to", .value = "REV", .help = "End with this revision or time"};
inline constexpr Parameter follow_flag{.name = "--follow",
                                       .help = "Wait for more, until --to or a signal"};

/// A REV parameter as it was typed, or empty for "now". Throws UsageError for anything else.
std::optional<RevisionOrTime> revision_or_time(const Arguments& arguments, std::string_view name);

/// The revision that a REV parameter gives: a number, "now", or the last one at or before an
/// RFC 3339 time. Throws UsageError for anything else, and what Database::revision_at() throws.
Revision revision_argument(const Database& database, const Arguments& arguments,
                           std::string_view name);

/// The same, or empty if it was not given.
std::optional<Revision> optional_revision(const Database& database, const Arguments& arguments,
                                          std::string_view name);

/// The revision that --after gives, or else the floor.
Revision after_argument(const Database& database, const Arguments& arguments,
                        std::string_view name = after_option.name);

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

}  // namespace wakedb::cli
