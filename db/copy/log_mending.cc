#include "copy/log_mending.h"

#include <algorithm>

#include "os/attempt.h"
#include "txn/sound_frames.h"
#include "verify/log_map.h"
#include "verify/log_walk.h"

namespace wakedb::detail {

void mend_segment_headers(const Location& location, Segments& segments) {
  for (const Place start : segments.list()) {
    const std::string path = segments.path_of(start);
    const auto file = location.files.open(path, FileSystem::Access::read);
    const std::uint64_t bytes = file ? file->size() : 0;
    if (bytes < sizeof(FileHeader)) continue;
    const auto found = from_bytes<FileHeader>(file->read_start(sizeof(FileHeader)));
    const auto checked =
        FileHeader::make(found.kind, found.database_id, found.file_bytes, found.version);
    if (bytes_of(found) == bytes_of(checked)) continue;

    const Segment segment{path, location.database_id, start, start + bytes, file->map(bytes)};
    const bool is_pack =
        attempt([&] { Pack(path, segment.content, bytes, nullptr).check_blocks(); });
    if (!is_pack &&
        (bytes % Segment::block_bytes != 0 || !next_sound_frame(segment, start, segment.end)))
      continue;
    const auto writable = segments.open(segment, FileSystem::Access::write);
    const FileKind kind = is_pack ? FileKind::pack : FileKind::segment;
    writable->write_bytes(0, bytes_of(FileHeader::make(kind, location.database_id, bytes)));
    writable->sync();
  }
}

LogEnd find_end_past_damage(const Location& location, Segments& segments, Place synced,
                            bool may_start_anew) {
  const std::vector<Place> starts = segments.list();
  if (!starts.empty()) synced = std::max(synced, starts.front());
  // All that was ever synced belongs to the log, whether it can be read or not.
  for_each_sound_frame(segments, synced, UINT64_MAX,
                       [&](const Frame& frame) { synced = std::max(synced, frame.header.synced); });
  try {
    return find_log_end(segments, synced, 0, synced);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::damaged) throw;
    if (!may_start_anew) report_damaged_log(error.what());
  }

  Place beyond = synced;
  if (!starts.empty()) {
    const std::uint64_t bytes = location.files.status(segments.path_of(starts.back()))->size;
    beyond = std::max(beyond, starts.back() + bytes);
    attempt([&] { beyond = std::max(beyond, segments.containing(starts.back())->end); });
  }
  beyond = (beyond / Segment::block_bytes + 2) * Segment::block_bytes;
  location.files.create_directory(segments.directory(), location.permissions);
  write_blank_segment(location, segments.path_of(beyond), Segment::first_bytes);
  location.files.sync_directory(segments.directory());
  location.files.sync_directory(location.path);
  return {.end = beyond, .synced = beyond};
}

}  // namespace wakedb::detail
