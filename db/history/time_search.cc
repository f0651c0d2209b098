#include "history/time_search.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>
#include <span>

#include "history/record_finder.h"

namespace wakedb::detail {
namespace {

/// After a shorter step back, it matters little which of the two clocks was right.
constexpr Time::duration far_back = std::chrono::days(1);

Time time_of_revision(Engine& engine, const State& state, Revision revision) {
  if (revision == state.head.revision) return time_from(state.head.time_microseconds);
  const FoundRecord found = find_record(engine, state, revision, no_change);
  return time_from(record_in(found.frame().record).time());
}

/// Whether the offer of `older` beats that of a later run, which has the time `best`. `next` is the
/// earliest time after the one sought that any record since that offer has.
bool overrules(const TimeRun& older, Time sought, Time best, std::optional<Time> next) {
  const ClockLeap& leap = *older.end;
  const Time::duration set_back = time_between(leap.to, leap.from);
  // A clock that was behind makes up for its step back at once. It need not make up for all of a
  // far one, which may have come from a time that was ahead.
  const Time::duration gap = time_between(best, next.value_or(sought));
  if (gap < std::min(set_back, far_back)) return false;
  // The run was over by then. Only a gap too long for a quiet time shows that what followed the run
  // came later still.
  const bool surely_leapt = next && std::min(gap, set_back) > longest_quiet_time;
  if (sought > leap.from && !surely_leapt) return false;
  if (older.offer->time) return *older.offer->time > best;
  // Of a run that was trimmed, only the end is known.
  const bool ended_nearer = time_between(sought, leap.from) < time_between(best, sought);
  return surely_leapt || (ended_nearer && (next || set_back > longest_quiet_time));
}

std::optional<TimeRun::Offer> best_offer(const std::vector<TimeRun>& runs, Time sought) {
  std::optional<TimeRun::Offer> best;
  std::optional<Time> next;
  std::optional<Time> next_after_best;
  for (const TimeRun& run : std::views::reverse(runs)) {
    if (run.next && (!next || *run.next < *next)) next = run.next;
    if (!run.offer || (best && !overrules(run, sought, *best->time, next_after_best))) continue;
    best = run.offer;
    next_after_best = next;
    if (!best->time) break;
  }
  return best;
}

/// Searches the run that `leaps` lie in. The first of them begins it, unless it is the first run.
TimeRun search_run(Engine& engine, const State& state, std::span<const ClockLeap> leaps,
                   const std::optional<ClockLeap>& end, Time sought) {
  Revision low = 0;
  Revision high = end ? end->revision - 1 : state.head.revision;
  const Time last = end ? end->from : time_from(state.head.time_microseconds);
  if (last <= sought) return {end, {{high, last}}, {}};
  // The leaps often settle it, so that most runs cost no read of the log.
  for (const ClockLeap& leap : leaps) {
    if (leap.to <= sought) {
      low = leap.revision;
    } else if (leap.goes_back()) {
      return {end, {}, leap.to};
    } else if (leap.from <= sought) {
      return {end, {{leap.revision - 1, leap.from}}, leap.to};
    } else {
      high = leap.revision - 1;
      break;
    }
  }

  const Revision floor = state.head.floor;
  if (high < floor) return {end, {{low, {}}}, {}};
  const Time first = time_of_revision(engine, state, std::max(low, floor));
  if (first > sought) {
    if (low < floor) return {end, {{low, {}}}, first};
    return {end, {}, first};
  }
  const Revision found = last_revision_between(
      engine, state, std::max(low, floor), high,
      [&](const Frame& frame) { return time_from(record_in(frame.record).time()) <= sought; });
  return {end,
          {{found, time_of_revision(engine, state, found)}},
          time_of_revision(engine, state, found + 1)};
}

/// The revision may be below the floor.
std::optional<TimeRun::Offer> search_log(Engine& engine, const State& state,
                                         const std::vector<ClockLeap>& leaps, Time sought) {
  std::vector<TimeRun> runs;
  auto first = leaps.begin();
  for (auto leap = leaps.begin(); leap != leaps.end(); ++leap) {
    if (!leap->goes_back()) continue;
    runs.push_back(search_run(engine, state, {first, leap}, *leap, sought));
    first = leap;
  }
  runs.push_back(search_run(engine, state, {first, leaps.end()}, {}, sought));
  return best_offer(runs, sought);
}

/// The last revision up to `high` whose own time is no later than `time`, or else the floor.
Revision last_stamped_by(Engine& engine, const State& state, const std::vector<ClockLeap>& leaps,
                         Revision high, Time time) {
  const Revision floor = state.head.floor;
  while (high > floor) {
    const auto after = std::ranges::upper_bound(leaps, high, {}, &ClockLeap::revision);
    const Revision low = std::max(floor, after == leaps.begin() ? 0 : std::prev(after)->revision);
    if (time_of_revision(engine, state, low) <= time) {
      return last_revision_between(engine, state, low, high, [&](const Frame& frame) {
        return time_from(record_in(frame.record).time()) <= time;
      });
    }
    high = std::max<Revision>(low, 1) - 1;
  }
  return floor;
}

}  // namespace

Revision find_revision(Engine& engine, const State& state, Time time) {
  const auto found = search_log(engine, state, leaps_in(state.view), time);
  const Revision floor = state.head.floor;
  if (found && found->revision >= floor) return found->revision;
  if (floor == 0) throw Error(ErrorCode::not_found, "the database did not exist yet at that time");
  throw Error(ErrorCode::trimmed,
              fmt::format("that time was trimmed from the log, whose floor is revision {}", floor),
              floor);
}

Revision last_surely_made_by(Engine& engine, const State& state, Time time, Time now) {
  const std::vector<ClockLeap> leaps = leaps_in(state.view);
  const auto found = search_log(engine, state, leaps, time);
  Revision revision = found ? found->revision : 0;
  // A commit from between then and now may well be right, and then all that follow it are young
  // too.
  const auto young = std::ranges::find_if(leaps, [&](const ClockLeap& leap) {
    return leap.from > time && leap.from <= now + clock_tolerance;
  });
  if (young != leaps.end()) revision = std::min(revision, young->revision - 1);
  // Commits whose clock may have been behind are only as old as the first commit after them.
  while (true) {
    revision = last_stamped_by(engine, state, leaps, revision, time);
    if (revision == state.head.floor) return revision;
    const auto after = std::ranges::upper_bound(leaps, revision, {}, &ClockLeap::revision);
    const ClockLeap before = after == leaps.begin() ? ClockLeap() : *std::prev(after);
    const bool leapt_past = after != leaps.end() && after->revision == revision + 1 &&
                            !after->goes_back() && after->to > time;
    const bool was_set_back = time_between(before.to, before.from) > far_back &&
                              before.from <= time &&
                              time_of_revision(engine, state, revision) < before.from;
    if (!leapt_past && !was_set_back) return revision;
    revision = std::max<Revision>(before.revision, 1) - 1;
  }
}

RevisionRange revisions_stamped(Engine& engine, const State& state, Time first, Time last) {
  RevisionRange all;
  Revision low = state.head.floor;
  const auto add_run_through = [&](Revision high) {
    const auto last_before = [&](Time time, bool or_at) {
      return last_revision_between(engine, state, low, high, [&](const Frame& frame) {
        const Time stamp = time_from(record_in(frame.record).time());
        return stamp < time || (or_at && stamp == time);
      });
    };
    const RevisionRange run{last_before(first, false), last_before(last, true)};
    if (!run.empty()) all = {all.empty() ? run.after : all.after, run.to};
    low = std::max(low, high);
  };
  for (const ClockLeap& leap : leaps_in(state.view)) {
    if (leap.goes_back()) add_run_through(leap.revision - 1);
  }
  add_run_through(state.head.revision);
  return all;
}

void TimeSearch::add(const Head& head) {
  const Time time = time_from(head.time_microseconds);
  if (last_.started() && head.time_microseconds < last_.time_microseconds) {
    runs_.back().end = ClockLeap{head.revision, time_from(last_.time_microseconds), time};
    runs_.emplace_back();
  }
  last_ = head;
  TimeRun& run = runs_.back();
  if (time <= time_) {
    if (!run.offer) heads_.emplace_back();
    run.offer = TimeRun::Offer{head.revision, time};
    heads_.back() = head;
  } else if (!run.next) {
    run.next = time;
  }
}

std::optional<Head> TimeSearch::result() const {
  const auto best = best_offer(runs_, time_);
  if (!best) return std::nullopt;
  return *std::ranges::find(heads_, best->revision, &Head::revision);
}

std::vector<ClockStretch> clock_stretches(Engine& engine, const State& state) {
  const Revision floor = state.head.floor;
  std::vector<ClockStretch> stretches;
  for (const ClockLeap& leap : leaps_in(state.view)) {
    if (leap.revision <= floor) continue;
    if (stretches.empty()) {
      stretches.push_back({floor, floor, time_of_revision(engine, state, floor), {}});
    }
    stretches.back().last_revision = leap.revision - 1;
    stretches.back().last_time = leap.from;
    stretches.push_back(
        {leap.revision, state.head.revision, leap.to, time_from(state.head.time_microseconds)});
  }
  return stretches;
}

}  // namespace wakedb::detail
