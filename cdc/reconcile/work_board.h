#pragma once

#include <wakedb/reconciler.h>

#include <condition_variable>
#include <exception>
#include <functional>
#include <list>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "events/bookkeeper.h"
#include "reconcile/holds.h"
#include "reconcile/work_queue.h"

namespace wakedb::detail {

/// All that a reconciler's threads share, under one mutex, and where each of them sleeps. Any
/// thread may call it, and it calls nothing of the user's or the database's.
class WorkBoard {
 public:
  using Keys = ReconcilerOptions::Keys;

  /// The keys that one transaction affects.
  struct Affected {
    Keys keys;
    Position before;
  };

  /// What to store, in one transaction.
  struct Unstored {
    Bookmark bookmark;
    RecordChanges records;
  };

  /// The arguments must outlive it.
  WorkBoard(const Clock& clock, const ReconcilerOptions& options, Bookkeeper& bookkeeper);

  /// Takes over what is stored, and queues what each start does.
  void activate(const Bookmark& bookmark, const KeyRecords& records);
  /// Wakes every thread, for good. The first error is kept for the owner: returns whether it is
  /// this one.
  bool end(std::exception_ptr error);
  std::stop_token ended() const { return end_.get_token(); }
  void throw_any_error();

  // For the reader.

  /// Queues the keys of all transactions through `read`, and then sleeps while the queue is full.
  void add_events(std::vector<Affected> transactions, Position read);
  /// Some events up to `revision` are gone, so a resync stands in for them. Call it before
  /// add_events() passes them.
  void resync_in_place_of_events(Revision revision);
  /// The same for all the events up to `read`, which it then passes.
  void skip_to(Position read);

  // For the sweeper, which carries out resyncs.

  void request_sweep();
  /// Sleeps until a resync is due, and gives the oldest revision whose rows will do for it. Empty
  /// at the end.
  std::optional<Revision> begin_sweep();
  /// Sleeps first while the queue is half full, which leaves room for events.
  void add_swept(Keys keys);
  void finish_sweep();

  // For the workers.

  void enqueue(std::string key);
  /// Sleeps until a key is due. Null at the end. It lives until finish().
  const std::string* take();
  /// Queues what the running `listing_key` has found.
  void add_listed(Keys keys);
  std::optional<KeyFailure> finish(const std::string& key, const Outcome& outcome);

  // For the bookkeeper.

  /// Before the last store: see WorkQueue::include_repeats().
  void include_repeats();
  std::optional<Unstored> begin_store();
  void finish_store();

  // For the owner. These are as Reconciler's.

  bool wait_reconciled(Revision revision, const Wait& wait);
  bool wait_attempted(Revision revision, Tolerated tolerated, const Wait& wait);
  bool wait_attempted_through(Revision revision, const Wait& wait);
  bool wait_ended(const Wait& wait);
  bool active();
  std::vector<KeyFailure> failures();

 private:
  using Condition = std::function<bool()>;

  bool wait_for(const Condition& condition, const Wait& wait);

  // These need the mutex.
  void request_sweep(const Demand& demand);
  void plan_next_sweep();
  /// The keys of the log up to `revision`, and of every resync that is due by `time`, are queued.
  bool has_queued(Revision revision, Instant time) const;
  bool has_unstored() const;
  /// Wakes those whom a change concerns.
  void announce();
  void sleep(std::condition_variable& signal, std::unique_lock<std::mutex>& lock,
             std::optional<Instant> until) const;

  const Clock& clock_;
  const ReconcilerOptions& options_;
  Bookkeeper& bookkeeper_;
  std::stop_source end_;

  std::mutex mutex_;
  std::condition_variable has_work_;
  std::condition_variable has_room_;
  std::condition_variable has_sweep_;
  std::condition_variable_any satisfied_;
  std::list<const Condition*> awaited_;

  bool activated_ = false;
  std::exception_ptr error_;
  Holds holds_;
  WorkQueue queue_;

  std::optional<Demand> wanted_sweep_;
  std::optional<Demand> running_sweep_;
  std::optional<Instant> next_sweep_;
  Revision skipped_to_ = 0;

  Bookmark stored_;
  bool storing_ = false;
};

}  // namespace wakedb::detail
