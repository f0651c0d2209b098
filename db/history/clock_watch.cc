#include "history/clock_watch.h"

#include <algorithm>

#include "os/bytes.h"
#include "txn/clock_leaps.h"

namespace wakedb::detail {
namespace {

constexpr Time::duration no_time = Time::duration::zero();
/// A reboot turns the time since the watch was stored into a leap, so that time is kept short.
constexpr Time::duration watch_store_period = std::chrono::hours(1);
constexpr std::size_t max_clock_levels = 16;

}  // namespace

ClockWatch::Reading ClockWatch::Reading::of(const Clock& clock) {
  // A pause between reading the two clocks would look like a leap.
  while (true) {
    const Instant before = clock.steady();
    const Reading reading{clock.now(), clock.steady()};
    if (reading.steady - before <= clock_tolerance) return reading;
  }
}

ClockWatch::ClockWatch(std::string_view stored)
    : last_(from_bytes<Reading>(stored.substr(0, sizeof(Reading)))) {
  for (std::size_t at = sizeof(Reading); at < stored.size(); at += sizeof(Level)) {
    levels_.push_back(from_bytes<Level>(stored.substr(at, sizeof(Level))));
  }
}

std::string ClockWatch::encode() const {
  static_assert(sizeof(Reading) == 16 && sizeof(Level) == 16);
  std::string stored(bytes_of(last_));
  for (const Level& level : levels_) stored += bytes_of(level);
  return stored;
}

bool ClockWatch::observe(Reading now) {
  const bool rebooted = now.steady < last_.steady;
  const auto passed = std::chrono::floor<Time::duration>(rebooted ? now.steady.time_since_epoch()
                                                                  : now.steady - last_.steady);
  const Time::duration leap = now.time - last_.time - passed;
  last_ = now;
  if (std::chrono::abs(leap) <= clock_tolerance) {
    count(passed, no_time, no_time);
    forget_needless_levels();
    return rebooted || passed >= watch_store_period;
  }
  count(passed, std::min(leap, no_time), std::max(leap, no_time));
  for (Level& level : levels_) level.offset -= leap;
  // A clock that is set back while it runs was wrong before. One that starts behind is wrong now.
  if (!rebooted) {
    std::erase_if(levels_, [](const Level& level) {
      return level.offset > clock_tolerance && level.lasted <= no_time;
    });
  }
  settle_at_present_level();
  forget_needless_levels();
  return true;
}

Time ClockWatch::believed(Time::duration age) const {
  Time::duration offset = levels_.front().offset;
  for (const Level& level : levels_) {
    if (level.offset > no_time || level.lasted < std::min(age, level.offset - offset)) break;
    offset = level.offset;
  }
  return last_.time + std::min(offset, no_time);
}

void ClockWatch::count(Time::duration passed, Time::duration low, Time::duration high) {
  for (Level& level : levels_) {
    if (level.offset <= low) level.lasted += passed;
    if (level.offset > high) level.lasted -= passed;
  }
}

void ClockWatch::settle_at_present_level() {
  auto above = std::ranges::lower_bound(levels_, -clock_tolerance, {}, &Level::offset);
  if (above != levels_.end() && above->offset <= clock_tolerance) {
    above->offset = no_time;
    return;
  }
  // A machine that was switched off comes back a little ahead of where it was. That bears out the
  // earlier leaps, which on a machine that runs for moments would otherwise never last.
  if (above != levels_.begin()) {
    const Time::duration gained = -std::prev(above)->offset;
    if (gained <= longest_quiet_time) count(gained, no_time, no_time);
  }
  const Time::duration lasted = above != levels_.end() ? std::max(above->lasted, no_time) : no_time;
  levels_.insert(above, {no_time, lasted});
}

void ClockWatch::forget_needless_levels() {
  std::erase_if(
      levels_, [](const Level& level) { return level.offset > no_time && level.lasted < no_time; });
  // A leap that has lasted for its own length is believed at any age, so it joins the level below.
  for (std::size_t i = levels_.size() - 1; i > 0; --i) {
    const Level level = levels_[i];
    if (level.offset > no_time || level.lasted < level.offset - levels_[i - 1].offset) continue;
    levels_[i - 1].offset = level.offset;
    levels_.erase(levels_.begin() + static_cast<std::ptrdiff_t>(i));
  }
  if (levels_.size() <= max_clock_levels) return;
  levels_.erase(levels_.back().offset > no_time ? std::prev(levels_.end()) : levels_.begin());
}

}  // namespace wakedb::detail
