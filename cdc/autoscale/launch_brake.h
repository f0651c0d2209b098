#pragma once

#include <wakedb/clock.h>
#include <wakedb/error.h>

#include <algorithm>
#include <chrono>
#include <cstdint>

namespace wakedb::autoscale {

/// Slows a group's launches while its servers keep dying young. The reconciler's backoff cannot,
/// since each launch is a success. A change to the group's row, or a quiet spell, releases it.
class LaunchBrake {
 public:
  void note_early_death(Revision group_revision, Instant now) {
    if (group_revision != group_revision_ || now - last_death_ > quiet_spell) deaths_ = 0;
    group_revision_ = group_revision;
    last_death_ = now;
    ++deaths_;
  }

  bool holds(Revision group_revision, Instant now) const {
    if (group_revision != group_revision_ || deaths_ <= free_deaths) return false;
    const std::uint64_t doublings = std::min(deaths_ - free_deaths - 1, most_doublings);
    return now - last_death_ < std::chrono::seconds(1 << doublings);
  }

 private:
  static constexpr std::uint64_t free_deaths = 2;
  static constexpr std::uint64_t most_doublings = 8;
  static constexpr std::chrono::minutes quiet_spell{10};

  Revision group_revision_ = 0;
  Instant last_death_ = {};
  std::uint64_t deaths_ = 0;
};

}  // namespace wakedb::autoscale
