#include <fmt/format.h>
#include <wakedb/detail/moment.h>
#include <wakedb/detail/quantities.h>

#include <algorithm>
#include <ctime>
#include <vector>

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

  bool take_word(std::string_view word) {
    if (!rest_.starts_with(word)) return false;
    rest_.remove_prefix(word.size());
    return true;
  }

  /// Takes one of these characters, if a digit follows it.
  bool take_before_digit(std::string_view any_of) {
    return rest_.size() > 1 && rest_[1] >= '0' && rest_[1] <= '9' && take(any_of);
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

  bool at_end() const { return rest_.empty(); }
  bool matched_all() const { return valid_ && rest_.empty(); }

 private:
  std::string_view rest_;
  bool valid_ = true;
};

nanoseconds scan_time_of_day(Scanner& scanner) {
  nanoseconds time = hours(scanner.number(2, 23, ":"));
  time += minutes(scanner.number(2, 59));
  if (!scanner.take(":")) return time;
  time += seconds(scanner.number(2, 60));
  if (!scanner.take(".")) return time;
  nanoseconds unit = seconds(1);
  do {
    unit /= 10;
    time += unit * scanner.number(1, 9);
  } while (scanner.at_digit());
  return time;
}

/// How far the zone is ahead of UTC.
minutes scan_zone(Scanner& scanner) {
  scanner.take(" ");
  if (scanner.take("Zz") || scanner.take_word("UTC")) return {};
  const bool behind = scanner.take("-");
  if (!behind) scanner.expect("+");
  minutes offset = hours(scanner.number(2, 23));
  if (scanner.take(":") || scanner.at_digit()) offset += minutes(scanner.number(2, 59));
  return behind ? -offset : offset;
}

seconds local_offset_at(sys_seconds time) {
  const std::time_t count = time.time_since_epoch().count();
  std::tm parts{};
  ::localtime_r(&count, &parts);
  return seconds(parts.tm_gmtoff);
}

/// The offsets from UTC under which this machine's clocks showed `shown`. There are none in the
/// hour that is skipped in spring, and two in the one that is repeated in autumn.
std::vector<seconds> local_offsets(sys_seconds shown) {
  ::tzset();
  std::vector<seconds> offsets;
  for (const days side : {days(-1), days(1)}) {
    const seconds offset = local_offset_at(shown + side);
    if (local_offset_at(shown - offset) == offset && std::ranges::count(offsets, offset) == 0) {
      offsets.push_back(offset);
    }
  }
  return offsets;
}

/// What a clock showed, and each offset from UTC that the text allows it to have had.
struct Reading {
  Moment shown;
  std::vector<seconds> offsets;
};

std::optional<Reading> scan_reading(std::string_view text) {
  Scanner scanner(text);
  const year_month_day date{year(scanner.number(4, 9999, "-")),
                            month(static_cast<unsigned>(scanner.number(2, 12, "-"))),
                            day(static_cast<unsigned>(scanner.number(2, 31)))};
  const nanoseconds time =
      scanner.take_before_digit("Tt ") ? scan_time_of_day(scanner) : nanoseconds();
  const bool is_local = scanner.at_end();
  const minutes zone = is_local ? minutes() : scan_zone(scanner);
  if (!date.ok() || !scanner.matched_all()) return std::nullopt;
  const Moment shown{sys_days(date) + floor<seconds>(time), time % seconds(1)};
  return Reading{shown, is_local ? local_offsets(shown.second) : std::vector<seconds>{zone}};
}

std::optional<Moment> moment_before(system_clock::time_point now, std::string_view age) {
  const std::optional<milliseconds> length = parse_duration(age);
  if (!length || lacks_unit(age) || *length > years(2000)) return std::nullopt;
  // Whole seconds, so that it suits a field that has no finer unit.
  const sys_time<milliseconds> time =
      (*length % seconds(1) == 0s ? floor<seconds>(now) : floor<milliseconds>(now)) - *length;
  return Moment{floor<seconds>(time), time - floor<seconds>(time)};
}

std::string offset_text(seconds offset) {
  const hh_mm_ss parts(offset);
  return fmt::format("{}{:02}:{:02}", parts.is_negative() ? '-' : '+', parts.hours().count(),
                     parts.minutes().count());
}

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

std::optional<Moment> parse_moment(std::string_view text, system_clock::time_point now) {
  if (constexpr std::string_view ago = " ago"; text.ends_with(ago)) {
    return moment_before(now, text.substr(0, text.size() - ago.size()));
  }
  const std::optional<Reading> reading = scan_reading(text);
  if (!reading || reading->offsets.size() != 1) return std::nullopt;
  return Moment{reading->shown.second - reading->offsets[0], reading->shown.fraction};
}

std::string doubt_about_moment(std::string_view text) {
  const std::optional<Reading> reading = scan_reading(text);
  if (!reading || reading->offsets.size() == 1) return {};
  if (reading->offsets.empty()) {
    return fmt::format(
        "{} does not exist in the local time zone, because the clocks were put forward; give "
        "another time, or add a zone such as UTC",
        text);
  }
  return fmt::format(
      "{} is ambiguous in the local time zone, because the clocks were put back; add {} for the "
      "first time, or {} for the second",
      text, offset_text(reading->offsets[0]), offset_text(reading->offsets[1]));
}

}  // namespace wakedb::detail
