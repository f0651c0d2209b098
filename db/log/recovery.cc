#include "log/recovery.h"

#include <algorithm>
#include <array>

#include "log/frame_reader.h"
#include "log/record.h"
#include "log/syncer.h"
#include "os/attempt.h"

namespace wakedb::detail {
namespace {

constexpr std::array<char, 4096> zeros{};

/// For no more bytes than `zeros` has.
bool is_zero(std::string_view bytes) {
  return bytes == std::string_view(zeros.data(), bytes.size());
}

/// Looks through the rest of a segment, and returns the end of what is not zero, or 0. Unsynced
/// frames reach the disk in any order, so frames may follow zeros; each raises `synced`.
Place scan_debris(const Segment& segment, Place from, Place& synced) {
  if (segment.pack) {
    synced = std::max(synced, segment.end);
    return 0;
  }
  Place debris_end = 0;
  for (Place block = std::max(from, segment.first_frame()); block < segment.end;
       block += zeros.size()) {
    const Place block_end = std::min(block + zeros.size(), segment.end);
    if (is_zero(segment.bytes(block, block_end))) continue;
    for (Place place = block; place < block_end; place += 8) {
      if (is_zero(segment.bytes(place, place + 8))) continue;
      debris_end = place + 8;
      if (const auto frame = frame_at(segment, place))
        synced = std::max(synced, frame->header.synced);
    }
  }
  return debris_end;
}

}  // namespace

LogEnd find_log_end(Segments& segments, Place from, Revision revision, Place synced) {
  LogEnd found{.revision = revision, .synced = std::max(from, synced)};
  FrameReader frames(segments, from);
  while (const auto frame = frames.try_next()) {
    found.synced = std::max(found.synced, frame->header.synced);
    found.closed_cleanly = frame->kind == FrameKind::close;
    if (!frame->record.empty()) found.revision = record_in(frame->record).revision();
  }
  found.end = frames.place();

  found.debris_end = scan_debris(*frames.segment(), found.end, found.synced);
  for (const Place start : segments.list()) {
    const auto later = start > found.end ? segments.map(start) : nullptr;
    // Nothing is written to a segment until all before it is synced.
    if (later && scan_debris(*later, start, found.synced) != 0) {
      found.synced = std::max(found.synced, start);
    }
  }
  // Revision 0 was synced before the database had a name.
  if (found.end == 0) frames.report_damage(0);
  if (found.synced > found.end) frames.report_damage(found.revision + 1);
  return found;
}

void adopt_log_end(Directory& directory, Segments& segments, const LogEnd& found) {
  if (found.synced < found.end) {
    const auto segment = segments.containing(found.synced);
    if (directory.frozen() || !directory.location().files.may_write(segment->path)) {
      // It fails on file systems that cannot be written, where there is nothing to sync.
      const auto file = segments.open(*segment, FileSystem::Access::read);
      attempt([&] { file->sync(); });
    } else if (!rewrite_and_sync(segments, found.synced, found.end)) {
      throw Error(ErrorCode::io, "the end of the log changed while it was read; open it again");
    }
  }
  // overlayfs copies a file up when it is first opened for writing, and a mapping made before that
  // never shows a later write. Only this segment can still change, and no other handle has it yet.
  if (const auto tail = segments.containing(found.end);
      !directory.frozen() && directory.location().files.may_write(tail->path)) {
    segments.open(*tail, FileSystem::Access::write);
    segments.forget_below(UINT64_MAX);
  }
  // A wipe that was cut short may have left zeros in memory and the debris on the disk.
  const Place unfinished_wipe =
      std::min(directory.dirty_end_before(), segments.containing(found.end)->end);
  // The parentheses have the padding zeroed too, so that nothing from the stack reaches the file.
  auto control = Control();
  control.written = found.end;
  control.dirty_end = std::max(found.debris_end, unfinished_wipe);
  control.close_end = found.closed_cleanly ? found.end : 0;
  control.published = found.end;
  directory.reset_control(control);
}

}  // namespace wakedb::detail
