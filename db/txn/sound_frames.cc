#include "txn/sound_frames.h"

#include <algorithm>

#include "log/pack_reader.h"
#include "log/record.h"

namespace wakedb::detail {

std::optional<Frame> next_sound_frame(const Segment& segment, Place from, Place to) {
  to = std::min(to, segment.end);
  for (Place place = std::max(from, segment.first_frame()); place < to;) {
    // Most of what is passed over is the zeros at the end of a segment.
    const bool is_blank = from_bytes<std::uint64_t>(segment.bytes(place, place + 8)) == 0;
    const auto frame = is_blank ? std::nullopt : frame_at(segment, place);
    if (frame && frame->intact()) return frame;
    place = frame ? frame->end : place + 8;
  }
  return std::nullopt;
}

std::optional<Place> find_sound_record(const Segment& segment, Revision revision, Place from) {
  if (segment.pack) {
    PackReader frames(segment.pack);
    frames.seek_revision(revision);
    return frames.place();
  }
  while (const auto frame = next_sound_frame(segment, from, segment.end)) {
    from = frame->end;
    if (frame->record.empty()) continue;
    if (record_in(frame->record).revision() == revision) return frame->place;
    if (record_in(frame->record).revision() > revision) break;
  }
  return std::nullopt;
}

std::optional<Place> find_floor_record(Segments& segments, const StoreView& view) {
  const Head head = view.head();
  const StoreCursor mark(view,
                         {make_key(spaces::marks), revision_key(spaces::marks, head.floor + 1)},
                         Direction::backward);
  const Place marked = mark.valid() ? from_bytes<Place>(mark.entry().data) : 0;
  return find_sound_record(*segments.containing(head.floor_place), head.floor,
                           std::max(head.floor_place, marked));
}

}  // namespace wakedb::detail
