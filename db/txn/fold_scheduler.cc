#include "txn/fold_scheduler.h"

#include <fmt/format.h>

#include <algorithm>
#include <thread>

#include "os/attempt.h"
#include "store/key_file_writer.h"
#include "txn/fold.h"
#include "txn/spare_schemas.h"
#include "txn/unused_spaces.h"

namespace wakedb::detail {
namespace {

using namespace std::chrono_literals;

/// Less than this is replayed at open in about a millisecond, and is not worth two syncs.
constexpr std::uint64_t worth_folding_bytes = std::uint64_t{256} << 10;
constexpr Duration idle_after = 2s;
/// How long a handle that found another folding waits before it looks again.
constexpr Duration pause_behind_other_fold = 5ms;
constexpr Duration pause_between_steps = 500us;
/// What a writer is expected to log, before its transaction has run.
constexpr std::uint64_t usual_commit_bytes = 4096;
constexpr std::uint64_t most_awaited_bytes = std::uint64_t{4} << 30;

/// How much a byte delays its writer once `backlog` has passed `share` of its bound. It is more the
/// less room is left.
double nanoseconds_a_byte(std::uint64_t backlog, std::uint64_t bound, double share) {
  const double fullness =
      (static_cast<double>(backlog) / static_cast<double>(bound) - share) / (1 - share);
  return fullness <= 0 || fullness >= 1 ? 0 : 20 * fullness / (1.01 - fullness);
}

}  // namespace

FoldScheduler::FoldScheduler(Directory& directory, ErrorReporter& errors, Syncer& syncer,
                             LiveTables& tables, Follower& follower, const Options& options,
                             Reserve& reserve, std::function<void()> free_space)
    : directory_(directory),
      errors_(errors),
      control_(directory.control()),
      syncer_(syncer),
      tables_(tables),
      follower_(follower),
      bound_bytes_(options.max_unfolded_bytes),
      segment_bytes_(options.segment_bytes),
      reserve_(reserve),
      free_space_(std::move(free_space)),
      lock_(directory.locks(), Lock::folder, "another update of the tables' file"),
      builder_lock_(directory.locks(), Lock::builder, "another migration"),
      worker_(directory.location().clock, errors, BackgroundTask::fold, 1s, [this] { tend(); }) {}

void FoldScheduler::fold(std::uint64_t min_bytes, const LockWait& wait) {
  const auto held = lock_.acquire(wait);
  const auto checkpoint = tables_.current();
  raise_to(control_.checkpoint, CheckpointReader(*checkpoint).head().end);
  // A kill, a compaction or a copy of the directory may have left some that lead nowhere.
  const auto remove_folded_files = [this] {
    remove_key_files(follower_.segments(), [this](Place end) {
      return end <= control_.checkpoint || end > control_.filed;
    });
  };
  if (unfolded_bytes() < min_bytes) return remove_folded_files();

  control_.fold_percent = 0;
  // Such a fold is long, so what is written meanwhile must be filed. No file may straddle its end.
  awaited_bytes_ = worth_waiting_for();
  bool is_filing = awaited_bytes_ > 0 && unfolded_bytes() >= start_bytes() && file(0);
  const Place filed = control_.filed;
  is_filing = is_filing && filed > control_.checkpoint;
  const Place end = is_filing ? filed : follower_.end_generation(control_.written).place;
  // The checkpoint must never be ahead of the log on disk.
  syncer_.sync_through(end);
  const std::shared_ptr<const Overlay> overlay = follower_.view_at(end).overlay;
  const auto fold_in_steps = [&] {
    // A step takes new pages for all that it changes, and frees the old ones two steps later.
    const std::uint64_t step = fold_step_bytes(std::min(bound_bytes_, reserve_.room_bytes() / 8));
    fold_up_to(end, overlay, follower_.segments(), *checkpoint, step, [&](std::uint32_t percent) {
      control_.fold_percent = percent;
      if (is_filing && is_time_to_file()) is_filing = file(end);
    });
    raise_to(control_.checkpoint, end);
  };
  const bool is_tight = reserve_.is_tight();
  try {
    fold_in_steps();
    if (is_tight) reserve_.fit();
  } catch (const Error& error) {
    if (error.code() != ErrorCode::no_space) throw;
    is_filing = false;
    reserve_.lend_all(fold_in_steps);
  }
  control_.fold_percent = 0;
  may_need_sweep_ = true;
  // Frees the folded generations here, rather than in the way of a writer.
  const StoreView folded = follower_.view_at(end);
  errors_.attempt(BackgroundTask::fold, [&] { keep_spare_schemas(directory_.location(), folded); });
  remove_folded_files();
}

bool FoldScheduler::file(Place earliest_begin) {
  try {
    file_the_log(follower_, syncer_, {earliest_begin, awaited_bytes_ / 4});
    return true;
  } catch (const Error& error) {
    if (error.code() != ErrorCode::no_space) errors_.report(BackgroundTask::fold, {}, error);
    return false;
  }
}

std::unique_lock<ExclusiveLock> FoldScheduler::pause_folds() {
  // The lock is not fair, and whoever has a fold to make does not even queue for it.
  const bool is_fold_near = unfiled_bytes() >= bound_bytes_ / 4;
  std::this_thread::sleep_for(is_fold_near ? pause_behind_other_fold + pause_between_steps
                                           : pause_between_steps);
  return lock_.acquire(directory_.lock_wait());
}

void FoldScheduler::sweep() {
  // Mostly there is nothing, and then no fold need be waited for.
  while (find_dropped_space(*tables_.current()) || find_abandoned_space()) {
    const auto held = pause_folds();
    if (!sweep_step()) return;
  }
}

void FoldScheduler::sweep_from(Space unclaimed) {
  while (find_unclaimed_space(*tables_.current(), unclaimed)) {
    const auto held = pause_folds();
    erase_some_of(find_unclaimed_space(*tables_.current(), unclaimed));
  }
}

std::optional<Space> FoldScheduler::find_abandoned_space() {
  const Space unclaimed = first_unclaimed_space(follower_.view_at(control_.written));
  return find_unclaimed_space(*tables_.current(), unclaimed);
}

bool FoldScheduler::sweep_step() {
  if (erase_some_of(find_dropped_space(*tables_.current()))) return true;
  if (!find_abandoned_space()) return false;
  std::unique_lock<ExclusiveLock> no_builder;
  if (!attempt([&] { no_builder = builder_lock_.acquire(directory_.no_wait()); })) return false;
  // A builder that died may have written all of its record, which recovery would then accept.
  if (const Place dirty_end = control_.dirty_end; dirty_end > control_.written) return false;
  return erase_some_of(find_abandoned_space());
}

bool FoldScheduler::erase_some_of(std::optional<Space> space) {
  constexpr std::size_t keys_a_step = 16384;
  if (!space) return false;
  const auto erase = [&] {
    CheckpointWriter writer(*tables_.current());
    writer.erase_first(*space, keys_a_step);
    writer.commit();
  };
  try {
    erase();
  } catch (const Error& error) {
    if (error.code() != ErrorCode::no_space) throw;
    reserve_.lend_all(erase);
  }
  return true;
}

void FoldScheduler::wrote(std::uint64_t bytes) {
  const std::uint64_t unfolded = unfolded_bytes();
  const std::uint64_t unfiled = unfiled_bytes();
  if (unfolded < std::max(start_bytes(), awaited_bytes_.load()) && !is_time_to_file()) return;
  worker_.request();

  // The second half is shared out over the fold, and a writer that is ahead of its share pays.
  const double share = 0.6 + 0.0035 * control_.fold_percent;
  double delay = nanoseconds_a_byte(unfolded, unfolded_bound(), share);
  if (awaited_bytes_ > 0) delay += nanoseconds_a_byte(unfiled, bound_bytes_, 0.6);
  debt_ += static_cast<Duration::rep>(static_cast<double>(bytes) * delay);
}

void FoldScheduler::pace_writer() {
  // Positions never extend what the reserve covers, so they would look at the disk every time.
  if (!reserve_.covers(usual_commit_bytes) &&
      (reserve_.has_refused() || control_.written >= next_look_at_disk_)) {
    next_look_at_disk_ = control_.written + usual_commit_bytes;
    make_disk_room();
  }
  if (is_at_bound()) {
    wait_for_room();
  } else if (Duration(debt_.load()) > 20us) {
    const Duration delay = std::min<Duration>(Duration(debt_.exchange(0)), 20ms);
    std::this_thread::sleep_for(directory_.location().clock.real_wait(delay));
  }
}

void FoldScheduler::make_disk_room() {
  // A failure here is not the writer's, whose frame may fit all the same.
  errors_.attempt(BackgroundTask::retention, [this] {
    if (reserve_.is_tight()) free_space_();
  });
  // The reserve grows with the backlog, which must stay a small part of the room.
  if (const std::uint64_t too_much = 2 * start_bytes();
      start_bytes() < bound_bytes_ / 2 && unfolded_bytes() >= too_much) {
    errors_.attempt(BackgroundTask::fold, [&] { fold(too_much, directory_.lock_wait()); });
  }
}

void FoldScheduler::finish() {
  {
    const std::lock_guard guard(mutex_);
    finished_ = true;
  }
  tended_.notify_all();
  worker_.stop();
  // A fold of large tables takes long, and a command should not do that for a program that stays.
  const bool is_left_to_another =
      unfiled_bytes() < unfolded_bytes() && directory_.has_other_writer();
  if (unfolded_bytes() >= worth_folding_bytes && !is_left_to_another) {
    errors_.attempt(BackgroundTask::fold,
                    [this] { fold(worth_folding_bytes, directory_.no_wait()); });
  }
  if (started_) reserve_.fit();
}

void FoldScheduler::wait_for_own_fold() { lock_.wait_for_own_threads(); }

std::uint64_t FoldScheduler::unfolded_bytes() const {
  const Place checkpoint = control_.checkpoint;
  return control_.written - checkpoint;
}

std::uint64_t FoldScheduler::unfiled_bytes() const {
  const Place done = std::max<Place>(control_.checkpoint, control_.filed);
  return control_.written - done;
}

bool FoldScheduler::is_time_to_file() const {
  return awaited_bytes_ > 0 && unfiled_bytes() >= bound_bytes_ / 4;
}

bool FoldScheduler::is_at_bound() const {
  return unfiled_bytes() >= bound_bytes_ || unfolded_bytes() >= unfolded_bound();
}

std::uint64_t FoldScheduler::worth_waiting_for() const {
  // A fold may rewrite all of the tables, so it should wait for about as much log.
  const std::uint64_t by_size = tables_.current()->live_bytes() / 4 * 3;
  if (by_size < bound_bytes_) return 0;
  // Once the log is filed anyway, a longer wait costs no memory, and fewer commits meet a fold's
  // syncs. But each handle keeps all of that log mapped, and the reserve grows with it.
  const std::uint64_t bytes = std::min(
      {std::max(by_size, 4 * bound_bytes_), reserve_.room_bytes() / 16,
       Segments::max_mapped / 4 * segment_bytes_, wait_limit_bytes_.load(), most_awaited_bytes});
  return bytes >= bound_bytes_ ? bytes : 0;
}

std::uint64_t FoldScheduler::start_bytes() const {
  return std::min(bound_bytes_ / 2, std::max(reserve_.room_bytes() / 16, Segment::block_bytes));
}

void FoldScheduler::sweep_in_background() {
  // After a failure, it waits for the next fold.
  if (!may_need_sweep_.exchange(false)) return;
  if (!find_dropped_space(*tables_.current()) && !find_abandoned_space()) return;
  std::this_thread::sleep_for(pause_between_steps);
  may_need_sweep_ = true;
  const auto held = lock_.acquire(directory_.no_wait());
  may_need_sweep_ = false;
  may_need_sweep_ = sweep_step();
  if (may_need_sweep_) worker_.request();
}

void FoldScheduler::tend() {
  const Instant now = directory_.location().clock.steady();
  const Place written = control_.written;
  if (std::exchange(last_seen_written_, written) != written) last_growth_ = now;
  const bool is_idle = now - last_growth_ >= idle_after;

  std::optional<Error> failure;
  try {
    if (unfolded_bytes() >= start_bytes()) awaited_bytes_ = worth_waiting_for();
    std::uint64_t threshold = std::max(start_bytes(), awaited_bytes_.load());
    if (is_idle) threshold = std::min(start_bytes(), worth_folding_bytes);
    if (unfolded_bytes() < threshold && is_time_to_file()) {
      const auto held = lock_.acquire(directory_.no_wait());
      if (is_time_to_file() && !file(0)) threshold = start_bytes();
    }
    if (unfolded_bytes() >= threshold) fold(threshold, directory_.no_wait());
    sweep_in_background();
    if (is_idle && std::exchange(reserve_fitted_at_, written) != written) reserve_.fit();
  } catch (const Error& error) {
    failure = error;
  } catch (const std::exception& error) {
    failure = Error(ErrorCode::io, error.what());
  }
  const bool another_is_folding = failure && failure->code() == ErrorCode::timed_out;
  if (failure && !another_is_folding) errors_.report(BackgroundTask::fold, {}, *failure);
  std::unique_lock guard(mutex_);
  ++runs_;
  last_failure_ = another_is_folding ? std::nullopt : failure;
  tended_.notify_all();
  // Each commit asks for a fold, and one that has just failed will most likely fail again.
  if (failure)
    tended_.wait_for(guard, another_is_folding ? pause_behind_other_fold : 100ms,
                     [this] { return finished_.load(); });
}

void FoldScheduler::wait_for_room() {
  // A handle that has just opened does not know yet that the tables are large.
  awaited_bytes_ = worth_waiting_for();
  const LockWait wait = directory_.lock_wait();
  std::unique_lock guard(mutex_);
  // A run that is under way may have begun before the fault was mended.
  const std::uint64_t fresh_run = runs_ + 2;
  while (is_at_bound() && !finished_) {
    if (runs_ >= fresh_run && last_failure_) {
      const ErrorCode code = last_failure_->code();
      throw Error(code == ErrorCode::outcome_unknown ? ErrorCode::io : code,
                  fmt::format("nothing was written, because the tables' file cannot be updated: {}",
                              last_failure_->what()));
    }
    guard.unlock();
    worker_.request();
    if (wait.over("the tables' file to catch up with the log")) {
      throw Error(ErrorCode::timed_out,
                  "gave up waiting for the tables' file to catch up with the log");
    }
    guard.lock();
    // Filing makes room in the middle of a fold, too.
    if (is_at_bound()) tended_.wait_for(guard, std::min<Duration>(wait.slice(), 5ms));
  }
}

}  // namespace wakedb::detail
