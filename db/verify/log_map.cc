#include "verify/log_map.h"

#include <algorithm>

#include "log/record.h"
#include "txn/follower.h"
#include "txn/sound_frames.h"

namespace wakedb::detail {

void for_each_sound_frame(Segments& segments, Place from, Place to,
                          const std::function<void(const Frame&)>& visit) {
  while (from < to) {
    std::shared_ptr<const Segment> segment;
    try {
      segment = segments.containing(from);
    } catch (const Error& error) {
      if (error.code() != ErrorCode::damaged) throw;
      const std::vector<Place> starts = segments.list();
      const auto next = std::ranges::upper_bound(starts, from);
      from = next != starts.end() ? *next : to;
      continue;
    }
    // It was condensed while it was read, and its one frame stands for all of its places.
    if (segment->condensed) from = segment->start;
    while (const auto frame = next_sound_frame(*segment, from, to)) {
      visit(*frame);
      from = frame->end;
    }
    from = segment->end;
  }
}

LogMap map_log(Segments& segments, Place end) {
  LogMap map;
  map.end = end;
  const auto add_gap = [&](Place to) {
    const auto before = map.head.started() ? std::optional(map.head.revision) : std::nullopt;
    map.gaps.push_back({map.head.end, to, before});
  };
  for_each_sound_frame(segments, 0, end, [&](const Frame& frame) {
    // The first frame of a segment follows its header.
    const bool opens_segment = frame.place == map.head.end + sizeof(FileHeader) &&
                               segments.containing(frame.place)->start == map.head.end;
    if (frame.place > map.head.end && !opens_segment) add_gap(frame.place);
    map.head = head_after(map.head, frame);
    if (frame.record.empty()) return;
    for (auto gap = map.gaps.rbegin(); gap != map.gaps.rend() && !gap->revision_after; ++gap) {
      gap->revision_after = map.head.revision;
    }
  });
  if (map.head.end < end) add_gap(end);
  return map;
}

}  // namespace wakedb::detail
