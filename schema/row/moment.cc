#include <fmt/format.h>
#include <wakedb/detail/moment.h>

namespace wakedb::detail {
namespace {

using namespace std::chrono;

// Takes a time's parts from the front of a text, and remembers whether all were there.
class Scanner {
 public:
  explicit Scanner(std::string_view text) : rest_(text) {}

  bool take(std::string_view any_of) {
    if (rest_.empty() || any_of.find(rest_[0]) == std::string_view::npos) return false;
    rest_.remove_prefix(1);
    return true;
  }

  void expect(std::string_view any_of) { valid_ = take(any_of) && valid_; }
  bool at_digit() const { return !rest_.empty() && rest_[0] >= '0' && rest_[0] <= '9'; }

  int number(int digits, int highest, std::string_view followed_by = {}) {
    int value = 0;
    for (int digit = 0; digit < digits; ++digit) {
      if (at_digit()) value = value * 10 + (rest_[0] - '0');
      expect("0123456789");
    }
    valid_ = valid_ && value <= highest;
    if (!followed_by.empty()) expect(followed_by);
    return value;
  }

  bool matched_all() const { return valid_ && rest_.empty(); }

 private:
  std::string_view rest_;
  bool valid_ = true;
};

}  // namespace

std::string moment_text(const Moment& moment, int places) {
  const sys_days midnight = floor<days>(moment.second);
  const year_month_day date(midnight);
  const hh_mm_ss clock(moment.second - midnight);
  const std::string fraction = fmt::format(".{:09}", moment.fraction.count());
  return fmt::format("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}{:.{}}Z", int{date.year()},
                     unsigned{date.month()}, unsigned{date.day()}, clock.hours().count(),
                     clock.minutes().count(), clock.seconds().count(), fraction,
                     places > 0 ? places + 1 : 0);
}

std::optional<Moment> parse_moment(std::string_view text) {
  Scanner scanner(text);
  const year_month_day date{year(scanner.number(4, 9999, "-")),
                            month(static_cast<unsigned>(scanner.number(2, 12, "-"))),
                            day(static_cast<unsigned>(scanner.number(2, 31, "Tt ")))};
  if (!date.ok()) return std::nullopt;
  sys_seconds time = sys_days(date);
  nanoseconds fraction{};
  time += hours(scanner.number(2, 23, ":"));
  time += minutes(scanner.number(2, 59, ":"));
  time += seconds(scanner.number(2, 60));
  if (scanner.take(".")) {
    nanoseconds unit = seconds(1);
    do {
      unit /= 10;
      fraction += unit * scanner.number(1, 9);
    } while (scanner.at_digit());
  }
  if (!scanner.take("Zz")) {
    const bool behind = scanner.take("-");
    if (!behind) scanner.expect("+");
    minutes offset = hours(scanner.number(2, 23, ":"));
    offset += minutes(scanner.number(2, 59));
    time += behind ? offset : -offset;
  }
  if (!scanner.matched_all()) return std::nullopt;
  return Moment{time, fraction};
}

}  // namespace wakedb::detail
