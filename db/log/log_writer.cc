#include "log/log_writer.h"

#include <fmt/format.h>

#include <algorithm>
#include <cerrno>

#include "log/record.h"
#include "os/attempt.h"
#include "os/system_error.h"

namespace wakedb::detail {
namespace {

constexpr std::uint64_t seal_bytes = frame_bytes({});
constexpr std::uint64_t reserved_bytes = 2048;

std::uint64_t whole_blocks(std::uint64_t bytes) {
  return (bytes + Segment::block_bytes - 1) / Segment::block_bytes * Segment::block_bytes;
}

}  // namespace

LogWriter::LogWriter(Directory& directory, ErrorReporter& errors, Segments& segments,
                     Syncer& syncer, std::uint64_t segment_bytes)
    : control_(directory.control()),
      segments_(segments),
      syncer_(syncer),
      segment_bytes_(whole_blocks(segment_bytes)),
      spare_(directory, segments),
      reserve_(directory, segments, spare_),
      spare_maker_(directory.location().clock, errors, BackgroundTask::segment, std::nullopt,
                   [this] { prepare_spare(); }) {}

void LogWriter::prepare_spare() {
  try {
    spare_.prepare(spare_bytes_);
  } catch (const Error& error) {
    // The commit that needs the segment will make a smaller one, or tell its caller.
    if (error.code() != ErrorCode::no_space) throw;
  }
}

void LogWriter::mend_tail() {
  if (control_.dirty_end <= control_.written) return;
  const std::lock_guard guard(tail_mutex_);
  open_tail();
  // A whole frame is kept, as recovery would keep it, since a write-protected reader may have seen
  // it.
  if (const auto frame = frame_at(*tail_, next_place()); frame && frame->intact()) {
    note_written(*frame, frame->place + frame_bytes(*frame));
  }
  wipe_tail();
}

void LogWriter::wipe_tail() {
  const Place written = control_.written;
  if (control_.dirty_end <= written) return;
  const Place from = next_place();
  if (control_.dirty_end > from)
    syncer_.wipe(*file_, from - tail_->start, control_.dirty_end - from);
  control_.dirty_end = written;
}

Place LogWriter::append(const Payload& payload, Space space) {
  const std::lock_guard guard(tail_mutex_);
  open_tail();
  make_room(frame_bytes(payload), space);

  // No frame may reach the disk ahead of the seal that leads to its segment.
  if (control_.synced < tail_->start) syncer_.sync_before_writing(tail_->start);

  const Place end = write(payload);
  if (!spare_requested_ && end - tail_->start > (tail_->end - tail_->start) / 2) {
    spare_requested_ = true;
    // The frame is in the log, so nothing may throw.
    attempt([&] {
      // Room that is so short is better left for whatever needs it first.
      if (reserve_.segment_limit_bytes() <= Segment::block_bytes) return;
      spare_bytes_ = next_segment_bytes();
      spare_.choose(suitable_blanking(end));
      spare_maker_.request();
    });
  }
  return end;
}

// Zeroing saves each sync about as much time as writing 32 KiB takes.
Blanking LogWriter::suitable_blanking(Place end) const {
  const std::uint64_t syncs = control_.syncs - syncs_at_opening_ + 1;
  return (end - written_at_opening_) / syncs < (32U << 10U) ? Blanking::zeroed
                                                            : Blanking::allocated;
}

void LogWriter::make_room(std::uint64_t bytes, Space space) {
  const std::uint64_t needed = bytes + seal_bytes + (space == Space::reserved ? 0 : reserved_bytes);
  const auto roll_if_full = [&] {
    if (next_place() + needed > tail_->end) roll(needed, next_segment_bytes());
  };
  try {
    if (space == Space::ordinary && !reserve_.cover(bytes))
      throw_system_error(ENOSPC, "add to", segments_.directory());
    roll_if_full();
  } catch (const Error& error) {
    if (error.code() != ErrorCode::no_space) throw;
    if (space == Space::ordinary) {
      reserve_.note_refusal(bytes);
      throw Error(ErrorCode::no_space,
                  fmt::format("nothing was written, because the disk is full. Free some space, or "
                              "discard old history with `wakedb trim`. The cause: {}",
                              error.what()));
    }
    reserve_.lend_part(whole_blocks(sizeof(FileHeader) + needed), [&] {
      wipe_tail();
      open_tail();
      roll_if_full();
    });
  }
}

void LogWriter::start_sync(std::uint64_t bytes) {
  const std::lock_guard guard(tail_mutex_);
  file_->start_sync(control_.written - bytes - tail_->start, bytes);
}

Place LogWriter::start_segment() {
  const std::lock_guard guard(tail_mutex_);
  open_tail();
  if (control_.written == tail_->start) return tail_->start;
  if (control_.synced < tail_->start) syncer_.sync_before_writing(tail_->start);
  spare_.discard();
  roll(reserved_bytes, std::min(segment_bytes_, Segment::first_bytes));
  return tail_->start;
}

void LogWriter::close_file() {
  const std::unique_lock guard(tail_mutex_, std::try_to_lock);
  if (!guard || !tail_ || tail_->contains(control_.written)) return;
  file_.reset();
  tail_.reset();
}

bool LogWriter::wants_early_sync() {
  const std::lock_guard guard(tail_mutex_);
  constexpr std::uint64_t worth_syncing_bytes = std::uint64_t{256} << 10;
  const Place written = control_.written;
  const Place asked = std::max<Place>(last_early_sync_, control_.synced);
  if (written - asked < std::max(tail_->end - written, worth_syncing_bytes)) return false;
  last_early_sync_ = written;
  return true;
}

bool LogWriter::has_room_for(std::uint64_t bytes) {
  const std::lock_guard guard(tail_mutex_);
  return tail_ && control_.synced >= tail_->start &&
         next_place() + bytes + seal_bytes + reserved_bytes <= tail_->end;
}

void LogWriter::open_tail() {
  const Place written = control_.written;
  if (tail_ && tail_->contains(written)) return;
  auto tail = segments_.containing(written);
  file_ = segments_.open(*tail, FileSystem::Access::write);
  tail_ = std::move(tail);
  spare_requested_ = false;
  written_at_opening_ = written;
  syncs_at_opening_ = control_.syncs;
}

void LogWriter::roll(std::uint64_t needed_bytes, std::uint64_t wanted_bytes) {
  const std::uint64_t smallest = whole_blocks(sizeof(FileHeader) + needed_bytes);
  for (std::uint64_t bytes = wanted_bytes;; bytes = whole_blocks(bytes / 4)) {
    try {
      spare_.install(tail_->end, smallest, std::max(bytes, smallest));
      break;
    } catch (const Error& error) {
      // A nearly full disk may still have room for a smaller one.
      if (error.code() != ErrorCode::no_space || bytes <= smallest) throw;
    }
  }
  write({.kind = FrameKind::seal});
  open_tail();
}

Place LogWriter::write(const Payload& payload) {
  const Place place = next_place();
  const Place end = place + frame_bytes(payload);
  control_.dirty_end = end;
  try {
    write_frame(*file_, *tail_, place, payload, control_.synced);
  } catch (const Error& error) {
    if (attempt([this] { wipe_tail(); }) || payload.kind != FrameKind::commit) throw;
    throw Error(ErrorCode::outcome_unknown,
                fmt::format("the commit may or may not be in the log: {}", error.what()));
  }
  note_written(payload, end);
  return end;
}

void LogWriter::note_written(const Payload& payload, Place end) {
  if (!payload.record.empty()) {
    control_.record_end = end;
    if (record_in(payload.record).schema_change() != nullptr) control_.schema_end = end;
  }
  if (payload.kind == FrameKind::close) control_.close_end = end;
  control_.written = payload.kind == FrameKind::seal ? tail_->end : end;
}

Place LogWriter::next_place() const {
  return std::max<Place>(control_.written, tail_->first_frame());
}

std::uint64_t LogWriter::next_segment_bytes() const {
  return std::min({segment_bytes_, 4 * (tail_->end - tail_->start),
                   whole_blocks(reserve_.segment_limit_bytes())});
}

}  // namespace wakedb::detail
