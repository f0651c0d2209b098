#include "txn/clock_leaps.h"

#include <algorithm>

#include "os/bytes.h"

namespace wakedb::detail {

Time::duration time_between(Time from, Time to) {
  if (to <= from) return Time::duration::zero();
  const std::uint64_t difference = static_cast<std::uint64_t>(to.time_since_epoch().count()) -
                                   static_cast<std::uint64_t>(from.time_since_epoch().count());
  return Time::duration(static_cast<std::int64_t>(std::min<std::uint64_t>(difference, INT64_MAX)));
}

bool stamp_record(format::RecordBuilder& record, const Head& head, Time now) {
  const Time last = head.started() ? time_from(head.time_microseconds) : now;
  const bool goes_back = time_between(now, last) > clock_tolerance;
  record.add_time((goes_back ? now : std::max(now, last)).time_since_epoch().count());
  if (goes_back || time_between(last, now) > longest_quiet_time) {
    record.add_leapt_from(head.time_microseconds);
  }
  return goes_back;
}

std::optional<ClockLeap> leap_in(const format::Record& record) {
  const auto from = record.leapt_from();
  if (!from) return std::nullopt;
  return ClockLeap{record.revision(), time_from(*from), time_from(record.time())};
}

std::vector<ClockLeap> leaps_in(const StoreView& view) {
  std::vector<ClockLeap> leaps;
  for (StoreCursor stored(view, KeyRange::starting_with(spaces::leaps)); stored.valid();
       stored.advance()) {
    leaps.push_back(from_bytes<ClockLeap>(stored.entry().data));
  }
  return leaps;
}

}  // namespace wakedb::detail
