#pragma once

#include <wakedb/clock.h>

#include <string>
#include <string_view>
#include <vector>

namespace wakedb::detail {

/// Tells how much of the time of day can be believed, by comparing it with the steady clock. The
/// steady clock is the same in every process, so a watch that is stored serves the next one. After
/// a reboot it shows less time than has passed, and the rest counts as a leap.
class ClockWatch {
 public:
  struct Reading {
    static Reading of(const Clock& clock);

    Time time;
    Instant steady;
  };

  /// Begins by believing `first`.
  explicit ClockWatch(Reading first) : last_(first), levels_(1) {}
  /// Takes what encode() gave.
  explicit ClockWatch(std::string_view stored);
  std::string encode() const;

  /// Returns whether the watch has learnt enough to be stored again.
  bool observe(Reading now);

  /// The time of the last reading, less each leap forwards that has lasted neither for `age` nor
  /// for its own length.
  Time believed(Time::duration age) const;

 private:
  /// One way in which the clock has been set.
  struct Level {
    /// How far it is ahead of the clock at the last reading.
    Time::duration offset{};
    /// How much longer the clock has been at or above this level than below it.
    Time::duration lasted{};
  };

  /// `passed` went by with the clock somewhere from `low` to `high`.
  void count(Time::duration passed, Time::duration low, Time::duration high);
  void settle_at_present_level();
  void forget_needless_levels();

  Reading last_;
  /// Lowest first, and never empty. The lowest is always believed.
  std::vector<Level> levels_;
};

}  // namespace wakedb::detail
