#include "history/housekeeping.h"

#include <algorithm>
#include <chrono>
#include <optional>
#include <thread>

#include "history/condense.h"
#include "history/expiry.h"
#include "history/overdue.h"
#include "history/record_finder.h"
#include "history/retention.h"
#include "history/trim.h"

namespace wakedb::detail {
namespace {

/// A trim can remove no segment from this one on, since it holds the last record or is not folded.
Place first_lasting_segment(Engine& engine, const State& state) {
  const Place folded = state.view.checkpoint->head().end;
  return engine.segments().containing(std::min(state.head.record_place, folded))->start;
}

/// The files that a trim could still remove, oldest first.
std::vector<LogFile> trimmable_files(Engine& engine, const State& state) {
  const Place last_start = first_lasting_segment(engine, state);
  std::vector<LogFile> files =
      engine.segments().survey([&](const Segment& file) { return file.end >= last_start; });
  std::erase_if(files, [&](const LogFile& file) {
    return file.is_superseded || file.end <= state.head.floor_place || file.end > last_start;
  });
  return files;
}

std::uint64_t trimmable_bytes(Engine& engine) {
  std::uint64_t bytes = 0;
  for (const LogFile& file : trimmable_files(engine, engine.published_state()))
    bytes += file.disk_bytes;
  return bytes;
}

/// The floor that frees at least `bytes`, or as much as can be. Nothing if the policy has no cap,
/// or no file can go.
std::optional<Revision> floor_that_frees(Engine& engine, std::uint64_t bytes) {
  const State state = engine.published_state();
  if (!stored_policy(state.view).cap_bytes) return std::nullopt;
  Place kept_from = 0;
  for (const LogFile& file : trimmable_files(engine, state)) {
    kept_from = file.end;
    if (file.disk_bytes >= bytes) break;
    bytes -= file.disk_bytes;
  }
  if (kept_from == 0) return std::nullopt;
  return 1 + last_revision_between(engine, state, state.head.floor, state.head.revision,
                                   [&](const Frame& frame) { return frame.place < kept_from; });
}

/// What the disk lacks. If segments were removed since `removals` was read, other processes first
/// get a moment to let go of them.
std::uint64_t shortfall_once_released(Engine& engine, std::uint32_t removals) {
  using namespace std::chrono_literals;
  std::uint64_t lacking = engine.reserve().shortfall_bytes();
  if (engine.control().removals == removals) return lacking;
  for (auto pause = 1ms; lacking > 0 && pause < 200ms; pause *= 2) {
    std::this_thread::sleep_for(engine.location().clock.real_wait(pause));
    lacking = engine.reserve().shortfall_bytes();
  }
  return lacking;
}

}  // namespace

void keep_house(Engine& engine) {
  const Control& control = engine.control();
  const std::uint32_t removals = control.removals;
  apply_policy(engine);
  engine.errors().attempt(BackgroundTask::retention, [&] { expire_short_histories(engine); });
  stop_hiding(engine);
  Reserve& reserve = engine.reserve();
  const bool commits_need_room = reserve.take_demand();
  if (reserve.shortfall_bytes() == 0) return;

  // A fold makes most of the reserve needless. Positions alone wait until they fill a segment.
  const Place folded = control.checkpoint;
  if (control.record_end > folded || control.written - folded >= Segment::block_bytes ||
      commits_need_room) {
    try {
      engine.folds().fold();
    } catch (const Error& error) {
      // Room would not mend it, and damaged tables need all the log that there is.
      if (error.code() != ErrorCode::no_space) throw;
      engine.errors().report(BackgroundTask::fold, {}, error);
    }
  }
  condense_bookkeeping(engine);

  // History is the last thing to give up, and is never given up for a reader's sake.
  if (!commits_need_room || engine.directory().locks().held_by_another(Lock::pinning)) return;
  std::uint64_t lacking = shortfall_once_released(engine, removals);
  // Nor is it given up for a commit that would not fit even then.
  if (reserve.has_refused() && lacking > trimmable_bytes(engine)) {
    reserve.forget_refusal();
    lacking = reserve.shortfall_bytes();
  }
  if (lacking == 0) return;
  // Some more than that, or the very next commit would need another trim.
  if (const auto floor = floor_that_frees(engine, lacking + reserve.headroom_bytes())) {
    trim(engine, *floor, {.force = true, .actor = "retention policy, on a full disk"});
    shortfall_once_released(engine, removals);
  }
}

}  // namespace wakedb::detail
