#include "copy/backup_evidence.h"

#include <fmt/format.h>

namespace wakedb::detail {
namespace {

/// Whether `log` has the frames that end the backup's, from its last record on, in the same places.
bool has_last_frames_of(HeldDatabase& backup, Segments& log) {
  const Head& head = backup.state().head;
  FrameReader ours(log, head.record_place);
  for (FrameReader theirs(backup.segments(), head.record_place); theirs.place() < head.end;) {
    const Frame their = theirs.next(head.revision);
    const auto our = ours.try_next();
    if (!our || our->end != their.end || our->record != their.record ||
        our->bookkeeping != their.bookkeeping) {
      return false;
    }
  }
  return true;
}

}  // namespace

BackupEvidence::BackupEvidence(HeldDatabase& backup, const Location& database, Segments& log,
                               const LogMap& map) {
  const Head& head = backup.state().head;
  bool differs = map.is_sound_from_floor() && head.revision > map.head.revision;
  bool is_in_same_place = false;
  for_each_sound_frame(log, map.sound_from(), map.end, [&](const Frame& frame) {
    if (frame.record.empty()) return;
    const format::Record& record = record_in(frame.record);
    const bool is_last = record.revision() == head.revision;
    if (!is_last && record.revision() != head.revision + 1) return;
    knows_rows = true;
    differs |= (is_last ? frame.header.record_hash : record.previous_chain()) != head.chain;
    is_in_same_place |= is_last && frame.place == head.record_place;
  });
  const Location& location = backup.engine().location();
  if (differs) {
    throw Error(ErrorCode::other_history,
                fmt::format("{} is no backup of {}: that has no revision {}, or a different one",
                            location.path, database.path, head.revision));
  }
  knows_bookkeeping = is_in_same_place && !is_replica(location) && head.end <= map.end &&
                      has_last_frames_of(backup, log);
}

}  // namespace wakedb::detail
