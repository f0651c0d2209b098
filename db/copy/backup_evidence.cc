#include "copy/backup_evidence.h"

#include <fmt/format.h>

#include "history/net_bookkeeping.h"

namespace wakedb::detail {
namespace {

/// What the frames of a stretch do to the settings, which packing leaves as it is.
std::string net_bookkeeping(Segments& log, Place from, Place to) {
  NetBookkeeping net;
  for_each_sound_frame(log, from, to, [&](const Frame& frame) {
    if (!frame.bookkeeping.empty()) net.add(bookkeeping_in(frame.bookkeeping));
  });
  flatbuffers::FlatBufferBuilder builder;
  return std::string(net.encode(builder));
}

/// Whether `log` does what the frames that end the backup's do, from its last record on.
bool has_last_frames_of(HeldDatabase& backup, Segments& log) {
  const Head& head = backup.state().head;
  Place end = head.record_place + 1;
  for_each_sound_frame(backup.segments(), head.record_place, head.end, [&](const Frame& frame) {
    if (!frame.bookkeeping.empty()) end = frame.place + 1;
  });
  return net_bookkeeping(log, head.record_place, end) ==
         net_bookkeeping(backup.segments(), head.record_place, end);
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
    if (record.revision() < head.revision || first_revision_of(record) > head.revision + 1) return;
    knows_rows = true;
    // Among transactions that have expired, only the last still has its chain.
    if (!is_last && first_revision_of(record) <= head.revision) return;
    differs |= (is_last ? frame.header.record_hash : record.previous_chain()) != head.chain;
    is_in_same_place |= is_last && frame.place == head.record_place;
  });
  const Location& location = backup.engine().location();
  if (differs) {
    throw Error(ErrorCode::other_history,
                fmt::format("{} is no backup of {}: that has no revision {}, or a different one",
                            location.path, database.path, head.revision));
  }
  knows_bookkeeping = is_in_same_place && !is_replica(location) && has_last_frames_of(backup, log);
}

}  // namespace wakedb::detail
