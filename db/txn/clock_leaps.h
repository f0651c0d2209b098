#pragma once

#include <wakedb/clock.h>

#include <cstdint>
#include <optional>
#include <vector>

#include "log/record.h"
#include "store/store_view.h"

// A record carries the time that its writer's clock showed, right or wrong. Where that is a leap
// from the record before, the record says so, and the store lists it in spaces::leaps. Between two
// leaps times never go back, so the list is all that a search by time needs beside the log.
namespace wakedb::detail {

/// A clock that moves by no more than this is being adjusted, as by NTP, and has not leapt.
inline constexpr Time::duration clock_tolerance = std::chrono::minutes(1);
/// A longer gap between two commits is more likely a leap of the clock than a quiet time.
inline constexpr Time::duration longest_quiet_time = std::chrono::days(365);

inline Time time_from(std::int64_t microseconds) { return Time(Time::duration(microseconds)); }

/// How long after `from` `to` is, or zero if it is not after. No times make it overflow.
Time::duration time_between(Time from, Time to);

/// It is stored as it is, under its revision, and outlives a trim.
struct ClockLeap {
  bool goes_back() const { return to < from; }

  /// The first revision after the leap.
  Revision revision = 0;
  /// The times of the revision before, and of this one.
  Time from;
  Time to;
};
static_assert(sizeof(ClockLeap) == 24);

/// Adds the time to the record that follows `head`. Returns whether it goes back, which format 1
/// does not allow.
bool stamp_record(format::RecordBuilder& record, const Head& head, Time now);

std::optional<ClockLeap> leap_in(const format::Record& record);

/// All of them, oldest first.
std::vector<ClockLeap> leaps_in(const StoreView& view);

}  // namespace wakedb::detail
