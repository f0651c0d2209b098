#include "txn/fold_scheduler.h"

#include <fmt/format.h>

#include <algorithm>
#include <thread>

#include "txn/fold.h"
#include "txn/spare_schemas.h"

namespace wakedb::detail {
namespace {

using namespace std::chrono_literals;

/// Less than this is replayed at open in about a millisecond, and is not worth two syncs.
constexpr std::uint64_t worth_folding_bytes = std::uint64_t{256} << 10;
constexpr Duration idle_after = 2s;
/// What a writer is expected to log, before its transaction has run.
constexpr std::uint64_t usual_commit_bytes = 4096;

}  // namespace

FoldScheduler::FoldScheduler(Directory& directory, ErrorReporter& errors, Syncer& syncer,
                             LiveTables& tables, Follower& follower,
                             std::uint64_t max_unfolded_bytes, Reserve& reserve,
                             std::function<void()> free_space)
    : directory_(directory),
      errors_(errors),
      control_(directory.control()),
      syncer_(syncer),
      tables_(tables),
      follower_(follower),
      bound_bytes_(max_unfolded_bytes),
      reserve_(reserve),
      free_space_(std::move(free_space)),
      lock_(directory.locks(), Lock::folder, "another fold"),
      worker_(directory.location().clock, errors, BackgroundTask::fold, 1s, [this] { tend(); }) {}

void FoldScheduler::fold(std::uint64_t min_bytes, const LockWait& wait) {
  const auto held = lock_.acquire(wait);
  const auto checkpoint = tables_.current();
  raise_to(control_.checkpoint, CheckpointReader(*checkpoint).head().end);
  if (unfolded_bytes() < min_bytes) return;

  control_.fold_percent = 0;
  const Place end = follower_.end_generation(control_.written).place;
  // The checkpoint must never be ahead of the log on disk.
  syncer_.sync_through(end);
  const auto fold_in_steps = [&] {
    // A step takes new pages for all that it changes, and frees the old ones two steps later.
    const std::uint64_t step = fold_step_bytes(std::min(bound_bytes_, reserve_.room_bytes() / 8));
    fold_up_to(end, follower_, *checkpoint, step,
               [this](std::uint32_t percent) { control_.fold_percent = percent; });
    raise_to(control_.checkpoint, end);
  };
  const bool is_tight = reserve_.is_tight();
  try {
    fold_in_steps();
    if (is_tight) reserve_.fit();
  } catch (const Error& error) {
    if (error.code() != ErrorCode::no_space) throw;
    reserve_.lend_all(fold_in_steps);
  }
  control_.fold_percent = 0;
  // Frees the folded generations here, rather than in the way of a writer.
  const StoreView folded = follower_.view_at(end);
  errors_.attempt(BackgroundTask::fold, [&] { keep_spare_schemas(directory_.location(), folded); });
}

void FoldScheduler::change_checkpoint(const std::function<void(CheckpointWriter&)>& change) {
  const auto held = lock_.acquire(directory_.lock_wait());
  CheckpointWriter writer(*tables_.current());
  change(writer);
  writer.commit();
}

void FoldScheduler::wrote(std::uint64_t bytes) {
  const std::uint64_t unfolded = unfolded_bytes();
  if (unfolded < start_bytes()) return;
  worker_.request();

  // The second half is shared out over the fold. A writer that is ahead of its share pays for each
  // byte, and more the less room is left.
  const double share = 0.6 + 0.0035 * control_.fold_percent;
  const double fullness =
      (static_cast<double>(unfolded) / static_cast<double>(bound_bytes_) - share) / (1 - share);
  if (fullness <= 0 || fullness >= 1) return;
  constexpr double nanoseconds_a_byte = 20;
  const double delay =
      static_cast<double>(bytes) * nanoseconds_a_byte * fullness / (1.01 - fullness);
  debt_ += static_cast<Duration::rep>(delay);
}

void FoldScheduler::pace_writer() {
  // Positions never extend what the reserve covers, so they would look at the disk every time.
  if (!reserve_.covers(usual_commit_bytes) &&
      (reserve_.has_refused() || control_.written >= next_look_at_disk_)) {
    next_look_at_disk_ = control_.written + usual_commit_bytes;
    make_disk_room();
  }
  if (unfolded_bytes() >= bound_bytes_) {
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
  if (unfolded_bytes() >= worth_folding_bytes) {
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

std::uint64_t FoldScheduler::start_bytes() const {
  return std::min(bound_bytes_ / 2, std::max(reserve_.room_bytes() / 16, Segment::block_bytes));
}

void FoldScheduler::tend() {
  const Instant now = directory_.location().clock.steady();
  const Place written = control_.written;
  if (std::exchange(last_seen_written_, written) != written) last_growth_ = now;
  std::uint64_t threshold = start_bytes();
  const bool is_idle = now - last_growth_ >= idle_after;
  if (is_idle) threshold = std::min(threshold, worth_folding_bytes);

  std::optional<Error> failure;
  try {
    if (unfolded_bytes() >= threshold) fold(threshold, directory_.no_wait());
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
    tended_.wait_for(guard, another_is_folding ? 5ms : 100ms, [this] { return finished_.load(); });
}

void FoldScheduler::wait_for_room() {
  const LockWait wait = directory_.lock_wait();
  std::unique_lock guard(mutex_);
  // A run that is under way may have begun before the fault was mended.
  const std::uint64_t fresh_run = runs_ + 2;
  while (unfolded_bytes() >= bound_bytes_ && !finished_) {
    if (runs_ >= fresh_run && last_failure_) {
      const ErrorCode code = last_failure_->code();
      throw Error(code == ErrorCode::outcome_unknown ? ErrorCode::io : code,
                  fmt::format("nothing was written, because the log cannot be folded: {}",
                              last_failure_->what()));
    }
    guard.unlock();
    if (wait.over("the log to be folded")) {
      throw Error(ErrorCode::timed_out, "gave up waiting for the log to be folded");
    }
    worker_.request();
    guard.lock();
    if (unfolded_bytes() >= bound_bytes_) tended_.wait_for(guard, wait.slice());
  }
}

}  // namespace wakedb::detail
