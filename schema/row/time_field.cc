#include "row/time_field.h"

#include <wakedb/detail/moment.h>

namespace wakedb::detail {
namespace {

// Unsigned counts of nanoseconds go past what a signed 64-bit number holds.
__extension__ using WideCount = __int128;

std::int64_t ten_to_the(int power) { return power == 0 ? 1 : 10 * ten_to_the(power - 1); }

}  // namespace

Value parse_time_count(std::string_view text, int places) {
  const std::optional<Moment> moment = parse_moment(text);
  const std::int64_t unit_nanoseconds = ten_to_the(9 - places);
  if (!moment || moment->fraction.count() % unit_nanoseconds != 0) return {};
  const WideCount count =
      WideCount{moment->second.time_since_epoch().count()} * ten_to_the(places) +
      moment->fraction.count() / unit_nanoseconds;
  if (count < INT64_MIN || count > UINT64_MAX) return {};
  return count < 0 ? Value(static_cast<std::int64_t>(count))
                   : Value(static_cast<std::uint64_t>(count));
}

std::optional<std::string> time_count_text(const Value& count, int places) {
  using namespace std::chrono;
  const auto* signed_count = std::get_if<std::int64_t>(&count.variant());
  const WideCount whole = signed_count != nullptr
                              ? WideCount{*signed_count}
                              : WideCount{std::get<std::uint64_t>(count.variant())};
  const std::int64_t a_second = ten_to_the(places);
  const auto part = static_cast<std::int64_t>((whole % a_second + a_second) % a_second);
  const WideCount second = (whole - part) / a_second;
  constexpr sys_seconds first = sys_days(year(0) / January / 1);
  constexpr sys_seconds end = sys_days(year(10000) / January / 1);
  if (second < first.time_since_epoch().count() || second >= end.time_since_epoch().count()) {
    return std::nullopt;
  }
  return moment_text({sys_seconds(seconds(static_cast<std::int64_t>(second))),
                      nanoseconds(part * ten_to_the(9 - places))},
                     places);
}

}  // namespace wakedb::detail
