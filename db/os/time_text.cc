#include <wakedb/clock.h>
#include <wakedb/detail/moment.h>

namespace wakedb {

std::string to_string(Time time) {
  const auto second = std::chrono::floor<std::chrono::seconds>(time);
  return detail::moment_text({second, time - second}, 6);
}

std::optional<Time> parse_time(std::string_view text) {
  const std::optional<detail::Moment> moment = detail::parse_moment(text);
  if (!moment) return std::nullopt;
  return moment->second + std::chrono::floor<Time::duration>(moment->fraction);
}

}  // namespace wakedb
