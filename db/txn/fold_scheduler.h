#pragma once

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <functional>
#include <mutex>
#include <optional>

#include "log/reserve.h"
#include "log/syncer.h"
#include "os/worker.h"
#include "txn/filing.h"
#include "txn/follower.h"
#include "txn/live_tables.h"

namespace wakedb::detail {

/// Moves the overlay into the checkpoint, and holds writers back when they outrun that. Any thread
/// may call it.
///
/// A fold rewrites each page that has a change. So where the tables are large, it waits until there
/// are several changes for each, and meanwhile the overlay is *filed*: moved into key files.
class FoldScheduler {
 public:
  /// `free_space` is called, with no lock held, when a writer finds the disk nearly full.
  FoldScheduler(Directory& directory, ErrorReporter& errors, Syncer& syncer, LiveTables& tables,
                Follower& follower, const Options& options, Reserve& reserve,
                std::function<void()> free_space);

  /// Folds all that was written. A failure loses nothing.
  void fold() { fold(1, directory_.lock_wait()); }
  /// For a change to the checkpoint that is not in the log: keeps folds out, and the tables' file
  /// from being replaced. Take it anew for each short step, so that folds keep up with writers.
  [[nodiscard]] std::unique_lock<ExclusiveLock> pause_folds();
  /// A migration holds this from before it builds an index until it has logged that.
  ExclusiveLock& builder_lock() { return builder_lock_; }

  /// Erases the entries that nothing will read again, now rather than in the background. They are
  /// those of what was dropped and folded, and of an index whose builder died.
  void sweep();
  /// Erases every entry from this space on. The caller holds the builder's lock, and has since held
  /// the writer lock, under which it found that the log claims none of them.
  void sweep_from(Space unclaimed);

  /// Tells it of an append, which may start a fold in the background.
  void wrote(std::uint64_t bytes);
  /// Delays a writer, more the nearer the backlog is to its bound. At the bound it waits for a
  /// fold, and throws if that fails. On a nearly full disk it first makes what room it can. Call it
  /// before taking the writer lock.
  void pace_writer();

  /// A fold waits for no more log than this. What is not folded can be neither packed nor trimmed.
  void limit_wait(std::uint64_t bytes) { wait_limit_bytes_ = bytes; }

  /// Starts the background work, which also folds a backlog that has stopped growing.
  void start() {
    started_ = true;
    worker_.request();
  }
  /// Ends it, and folds the backlog if it would make the next open slow.
  void finish();
  void wait_for_own_fold();

 private:
  std::uint64_t unfolded_bytes() const;
  /// The part of that which is not filed either, and which each handle must hold in memory.
  std::uint64_t unfiled_bytes() const;
  /// Does nothing if there is less than `min_bytes` to fold.
  void fold(std::uint64_t min_bytes, const LockWait& wait);
  /// False if that cannot be done, so that only a fold will help. It needs the lock.
  bool file(Place earliest_begin);
  /// The backlog at which a fold of small tables starts.
  std::uint64_t start_bytes() const;
  /// The backlog that a fold should wait for, or 0 if the tables are too small to gain from that.
  std::uint64_t worth_waiting_for() const;
  /// Where writers stop, if the log is filed in time.
  std::uint64_t unfolded_bound() const { return std::max(bound_bytes_, 2 * awaited_bytes_); }
  bool is_time_to_file() const;
  bool is_at_bound() const;
  /// One with part of an index that is not logged, whether or not its builder is still at work.
  std::optional<Space> find_abandoned_space();
  /// Returns false if there was nothing left to erase. These need the lock.
  bool sweep_step();
  bool erase_some_of(std::optional<Space> space);
  void make_disk_room();
  void sweep_in_background();
  void tend();
  void wait_for_room();

  Directory& directory_;
  ErrorReporter& errors_;
  Control& control_;
  Syncer& syncer_;
  LiveTables& tables_;
  Follower& follower_;
  const std::uint64_t bound_bytes_;
  const std::uint64_t segment_bytes_;
  Reserve& reserve_;
  const std::function<void()> free_space_;
  /// It elects the folder. LMDB's own write lock would, but cannot time out.
  ExclusiveLock lock_;
  ExclusiveLock builder_lock_;
  /// Only an open or a fold can bring more for a sweep to light.
  std::atomic<bool> may_need_sweep_ = true;

  std::atomic<std::uint64_t> wait_limit_bytes_ = UINT64_MAX;
  /// What worth_waiting_for() gave last.
  std::atomic<std::uint64_t> awaited_bytes_ = 0;
  /// The delay that writers have earned and not yet served.
  std::atomic<Duration::rep> debt_ = 0;
  std::atomic<Place> next_look_at_disk_ = 0;
  /// Only the worker uses these.
  Place last_seen_written_ = 0;
  Instant last_growth_;
  Place reserve_fitted_at_ = 0;

  std::mutex mutex_;
  std::condition_variable tended_;
  std::uint64_t runs_ = 0;
  std::optional<Error> last_failure_;
  std::atomic<bool> started_ = false;
  std::atomic<bool> finished_ = false;

  Worker worker_;
};

}  // namespace wakedb::detail
