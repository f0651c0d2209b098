#pragma once

#include <wakedb/reconciler.h>

#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <random>
#include <set>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "events/consumer_notes.h"
#include "reconcile/holds.h"
#include "reconcile/rate_limiter.h"

namespace wakedb::detail {

/// One reading of both clocks: delays run on the steady one, and are stored as times of day.
struct Moment {
  Instant steady;
  Time time;
};

/// Numbers demands in the order in which they came.
using Ticket = std::uint64_t;

/// A reason to reconcile a key.
struct Demand {
  Hold hold = {};
  /// It is reason enough to try a terminal key again.
  bool revives = true;
  /// If it is empty, add() gives it the next.
  std::optional<Ticket> ticket = {};
};

/// What a wait for the work to end may leave behind.
enum class Tolerated { any_failure, terminal_failure, no_failure };

/// The keys that need work. Each is in exactly one place, so no two workers ever have the same one:
///
///   add -> ready ---- take ----> running -- finish --> gone, or ready if added meanwhile
///           ^ ^                   ^  |  |  |
///           | |          backoff -+<-+  |  |     when due; add leaves it there
///           | +--------- timer <--------+  |     when due, or on add
///           +----------- parked <----------+     on an add that revives
///
/// A key in the last three has a KeyRecord, which stands in for its holds on what is stored: so
/// take_changes() must be stored together with the bookmark of the same moment.
/// It holds no lock and reads no clock.
class WorkQueue {
 public:
  /// `holds` must outlive it. The seed is for jitter.
  WorkQueue(const ReconcilerOptions& options, Holds& holds, std::uint32_t seed);

  /// Takes over an earlier instance's keys, before any take(). With `at_once`, all are ready.
  void restore(const KeyRecords& records, Moment now, bool at_once);
  void add(std::string key, Demand demand);

  /// A key that is due and within its rate limit, or null. Ready keys and retries take turns. It
  /// lives until finish().
  const std::string* take(Instant now);
  /// What the keys that a running key leads to must hold, to stand in for it.
  Demand demand_behind(const std::string& key) const;
  /// The outcome may not be fatal. Returns the failure, if it is one.
  std::optional<KeyFailure> finish(const std::string& key, const Outcome& outcome, Moment now);

  /// When take() may next give a key, if nothing is added or finished.
  std::optional<Instant> next_due() const;
  std::size_t ready() const { return ready_.size(); }
  Ticket next_ticket() const { return next_ticket_; }
  /// Each demand before `ticket`, and each timer and retry due by `time`, has had its attempt.
  bool attempted(Instant time, Ticket ticket) const;
  bool has_failure_beyond(Tolerated tolerated) const;
  std::vector<KeyFailure> failures() const;

  /// A failure that only repeats the last is no change, so that an outage does not grow the log.
  /// This makes changes of their latest counts and times.
  void include_repeats();
  bool has_changes() const { return !changes_.empty(); }
  RecordChanges take_changes() { return std::exchange(changes_, {}); }

 private:
  struct Work;
  using Entry = std::pair<const std::string, Work>;
  using Schedule = std::multimap<Instant, Entry*>;
  enum class Place { ready, running, retrying, backoff, timer, parked };

  struct Work {
    Place place = Place::ready;
    /// Where it is in `backoff_`, `retrying_`, `timers_` or `woken_`.
    Schedule::iterator scheduled = {};
    bool woken = false;
    Demand demand = {.revives = false};
    /// What named it while it was running, which that attempt may not have seen.
    std::optional<Demand> missed = {};
    /// Its record in `records_`, if it has one.
    std::optional<Slot> slot = {};
  };

  void merge(Demand& into, const Demand& demand);
  void return_ticket(Demand& demand);
  void make_ready(Entry& entry);
  void schedule(Entry& entry, Place place, Instant due);
  void succeed(Entry& entry, const Outcome& outcome, Moment now);
  KeyFailure fail(Entry& entry, const Outcome& outcome, Moment now);
  const KeyRecord* record_of(const Work& work) const;
  std::size_t& failures_like(const KeyRecord& record) { return record.due ? retried_ : terminal_; }
  bool repeats(const KeyRecord& old, const KeyRecord& record) const;
  void set_record(Work& work, std::optional<KeyRecord> record);

  const Backoff delays_;
  Holds& holds_;
  std::minstd_rand random_;
  RateLimiter call_limit_;
  RateLimiter retry_limit_;

  std::unordered_map<std::string, Work> keys_;
  std::deque<Entry*> ready_;
  Schedule backoff_;
  Schedule retrying_;  // Retries that are running, by when they were due.
  Schedule timers_;
  Schedule woken_;  // Keys that a timer has made ready or running, by when it was due.
  std::multiset<Ticket> tickets_;  // Of the demands that have not had their attempt.
  Ticket next_ticket_ = 1;
  bool retries_turn_ = false;

  KeyRecords records_;
  RecordChanges changes_;
  std::set<Slot> repeated_;
  Slot next_slot_ = 0;
  // How many of the records are of failures that will be retried, and that will not.
  std::size_t retried_ = 0;
  std::size_t terminal_ = 0;
};

}  // namespace wakedb::detail
