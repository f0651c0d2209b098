#include "history/packer.h"

#include <algorithm>
#include <optional>

#include "history/despite_trims.h"
#include "history/pack_plan.h"
#include "history/retention.h"
#include "history/sifted_pack.h"
#include "os/attempt.h"
#include "txn/sound_frames.h"

namespace wakedb::detail {
namespace {

std::string unfinished_pack(Engine& engine) {
  return engine.segments().directory() + "/pack.unfinished";
}

PackLimits limits_for(Engine& engine, const State& state) {
  PackLimits limits;
  limits.unpacked_bytes =
      std::min(engine.options().max_unpacked_bytes, engine.reserve().room_bytes() / 8);
  // A trim frees whole files, so each must be small beside the disk and beside what is to be kept.
  limits.file_bytes = std::min(
      {pack_section_bytes, limits.unpacked_bytes / 2, small_part_of(stored_policy(state.view))});
  return limits;
}

/// What the packs of one state are made from. It holds no snapshot, as packing takes long.
struct Basis {
  Basis(Engine& engine, const State& state)
      : head(state.head),
        folded(state.view.checkpoint->head().end),
        sieve(engine, state),
        limits(limits_for(engine, state)) {}

  Head head;
  Place folded;
  Sieve sieve;
  PackLimits limits;
};

/// Returns where the pack ends.
Place write_pack(Engine& engine, const Basis& basis, const PackJob& job,
                 const std::function<void(Place)>& progress) {
  // Its own mappings, which no trim takes away, and which leave the readers' cache alone.
  Segments files(engine.location());
  const auto first = files.containing(job.start);
  SiftedPack pack(basis.sieve, engine.location(), unfinished_pack(engine), job.start,
                  job.next_revision);
  const bool has_floor = basis.head.floor > 0 && first->contains(basis.head.floor_place);
  const auto from = has_floor ? find_sound_record(*first, basis.head.floor, job.start) : job.start;
  if (!from) report_broken_chain(*first, basis.head.floor);
  FrameReader frames(files, *from);
  Revision next = std::max(job.next_revision, basis.head.floor);
  Place end = job.start;
  while (end < job.least_end ||
         (end < job.end &&
          !basis.limits.is_enough(pack.writer().expected_bytes(), pack.writer().summary()))) {
    for (end = files.containing(end)->end; frames.place() < end;) {
      const Frame frame = frames.next(next);
      if (!frame.record.empty()) next = record_in(frame.record).revision() + 1;
      pack.add(frame);
      if (progress) progress(frame.place);
    }
    files.forget_below(end);
  }
  // This lets go of the last file's blocks, before reading the pack back takes as much again.
  frames = FrameReader(files, end);
  pack.finish(end);
  return end;
}

void install_pack(Engine& engine, Place start, Place end) {
  FileSystem& files = engine.location().files;
  Segments& log = engine.segments();
  const auto held = engine.files_lock().acquire(engine.directory().lock_wait());
  if (!files.status(log.path_of(start))) {
    throw Error(ErrorCode::trimmed, "a trim removed the log that was being packed");
  }
  // A power cut must not keep this, and take back an earlier pack or the removal of trimmed log.
  files.sync_directory(log.directory());
  // Whoever finds the new file in place of the old ones can tell why.
  ++engine.control().removals;
  files.replace(unfinished_pack(engine), log.path_of(start));
  // Whoever has listed the old first file must know, before it misses one of the others.
  ++engine.control().removals;
  // Otherwise a power cut could keep the removals and take back the replacement.
  files.sync_directory(log.directory());
  raise_to(engine.control().packed, end);
  for (const Place other : log.list()) {
    if (other > start && other < end) files.remove(log.path_of(other));
  }
}

/// Removes the files that are trimmed or replaced, so that packs stay the start of the log.
void clear_the_way(Engine& engine, const Basis& basis) {
  // Under Durability::buffered, the trim and all else that the sieve goes by could still be lost.
  engine.syncer().sync_through(basis.head.end);
  raise_to(engine.control().floor, basis.head.floor);
  remove_files_before(engine, std::min(basis.head.floor_place, basis.folded));
}

/// The caller is the packer, and has cleared the way. Returns where the pack ends.
Place run_job(Engine& engine, const Basis& basis, const PackJob& job,
              const std::function<void(Place)>& progress = {}) {
  const Place end = write_pack(engine, basis, job, progress);
  try {
    install_pack(engine, job.start, end);
  } catch (const Error&) {
    attempt([&] { engine.location().files.remove(unfinished_pack(engine)); });
    engine.releaser().announce_removal();
    throw;
  }
  engine.releaser().announce_removal();
  return end;
}

template <typename Work>
auto with_basis(Engine& engine, const Work& work) {
  return despite_trims(engine, [&] {
    const Basis basis(engine, engine.published_state());
    return work(basis);
  });
}

std::optional<PackJob> due_job(Engine& engine, const Basis& basis, bool afresh) {
  // The newest log stays as it is, for subscribers that are a little behind.
  const Place recent = basis.head.end - std::min(basis.head.end, basis.limits.unpacked_bytes / 4);
  return PackPlan(engine.segments(), afresh, basis.head.floor_place, basis.sieve, basis.limits)
      .due_job(std::min(basis.folded, recent));
}

}  // namespace

bool pack_what_is_due(Engine& engine) {
  if (!engine.reserve().leaves_room_to_pack()) return false;
  if (!with_basis(engine, [&](const Basis& basis) { return due_job(engine, basis, false); })) {
    return false;
  }
  const auto packing = try_to_be_packer(engine);
  if (!packing) return false;
  return with_basis(engine, [&](const Basis& basis) {
    clear_the_way(engine, basis);
    const auto job = due_job(engine, basis, true);
    if (job) run_job(engine, basis, *job);
    return job.has_value();
  });
}

void pack_everything(Engine& engine, Place end, const std::function<void(Place)>& progress) {
  const auto packing = engine.packer_lock().acquire(engine.directory().lock_wait());
  FileSystem& files = engine.location().files;
  for (const char* name : {"/pack.unfinished", "/condensed.unfinished", "/segment.unfinished"}) {
    files.remove(engine.segments().directory() + name);
  }
  // One sieve for all the steps, or a floor that keeps rising would never let this end.
  Place sifted = 0;
  with_basis(engine, [&](const Basis& basis) {
    clear_the_way(engine, basis);
    while (const auto job =
               PackPlan(engine.segments(), true, basis.head.floor_place, basis.sieve, basis.limits)
                   .any_job(sifted, end)) {
      sifted = std::max(sifted, run_job(engine, basis, *job, progress));
    }
  });
  files.sync_directory(engine.segments().directory());
  // A packer that was killed may have replaced a file, and told nobody.
  engine.releaser().announce_removal();
}

std::unique_lock<ExclusiveLock> try_to_be_packer(Engine& engine) {
  try {
    return engine.packer_lock().acquire(engine.directory().no_wait());
  } catch (const Error& error) {
    if (error.code() != ErrorCode::timed_out) throw;
    return {};
  }
}

void remove_files_before(Engine& engine, Place place) {
  FileSystem& files = engine.location().files;
  Segments& log = engine.segments();
  bool removed_any = false;
  {
    const auto held = engine.files_lock().acquire(engine.directory().lock_wait());
    const std::vector<LogFile> found =
        log.survey([&](const Segment& file) { return !file.pack && file.end > place; });
    if (std::ranges::any_of(found, &LogFile::is_superseded)) {
      // Whoever replaced them may have been killed before it had done these two.
      ++engine.control().removals;
      files.sync_directory(log.directory());
    }
    for (const LogFile& file : found) {
      if (!file.is_superseded && (file.end > place || &file == &found.back())) continue;
      files.remove(log.path_of(file.start));
      removed_any = true;
    }
  }
  if (removed_any) engine.releaser().announce_removal();
}

}  // namespace wakedb::detail
