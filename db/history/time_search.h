#pragma once

#include <wakedb/detail/revision_range.h>
#include <wakedb/stats.h>

#include <optional>
#include <vector>

#include "txn/clock_leaps.h"
#include "txn/engine.h"

// Finding the revision that a time stands for. The log is cut into runs wherever its times go back.
// Each run offers its last record at or before the time. The newest offer wins, unless its clock
// leapt over the time and an older run has a closer record.
namespace wakedb::detail {

/// What one run of the log has around the time that is sought.
struct TimeRun {
  struct Offer {
    Revision revision = 0;
    /// Empty if the record was trimmed.
    std::optional<Time> time;
  };

  /// The leap that ends the run, unless it is the last.
  std::optional<ClockLeap> end;
  std::optional<Offer> offer;
  /// The first of its times that is after the one sought.
  std::optional<Time> next;
};

/// See Database::revision_at.
Revision find_revision(Engine& engine, const State& state, Time time);

/// The last revision that was made by `time` whichever clock was right, or else the floor. Only
/// a clock that showed a time after `now` is known to have been wrong.
Revision last_surely_made_by(Engine& engine, const State& state, Time time, Time now);

/// See detail::revisions_stamped().
RevisionRange revisions_stamped(Engine& engine, const State& state, Time first, Time last);

/// Gives the answer of find_revision() for a log that is read from revision 0, without its tables.
class TimeSearch {
 public:
  explicit TimeSearch(Time time) : time_(time) {}

  /// Takes the head after each frame, in order.
  void add(const Head& head);
  /// The last head that had the revision, or nothing if the database did not exist yet.
  std::optional<Head> result() const;

 private:
  Time time_;
  Head last_;
  std::vector<TimeRun> runs_{1};
  /// The head of each offer.
  std::vector<Head> heads_;
};

/// See Stats::clock_stretches.
std::vector<ClockStretch> clock_stretches(Engine& engine, const State& state);

}  // namespace wakedb::detail
