#include "txn/sound_frames.h"

#include <algorithm>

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

std::optional<Place> find_floor_record(Segments& segments, const StoreView& view) {
  const Head head = view.head();
  const StoreCursor mark(view,
                         {make_key(spaces::marks), revision_key(spaces::marks, head.floor + 1)},
                         Direction::backward);
  Place place = std::max(head.floor_place, mark.valid() ? from_bytes<Place>(mark.entry().data) : 0);
  const auto segment = segments.containing(head.floor_place);
  while (const auto frame = next_sound_frame(*segment, place, head.end)) {
    place = frame->end;
    if (frame->record.empty()) continue;
    const Revision revision = record_in(frame->record).revision();
    if (revision == head.floor) return frame->place;
    if (revision > head.floor) break;
  }
  return std::nullopt;
}

}  // namespace wakedb::detail
