#include "verify/log_map.h"

#include <algorithm>

#include "log/pack_reader.h"
#include "log/record.h"
#include "txn/follower.h"
#include "txn/sound_frames.h"

namespace wakedb::detail {
namespace {

std::optional<std::string_view> horizon_in(const Frame& frame) {
  const auto* settings =
      frame.bookkeeping.empty() ? nullptr : bookkeeping_in(frame.bookkeeping).settings();
  if (settings == nullptr) return std::nullopt;
  for (const format::Setting* setting : *settings) {
    if (view_of(setting->key()) == Horizon::key()) return view_of(setting->value());
  }
  return std::nullopt;
}

void for_each_sound_frame_in(const std::shared_ptr<const Pack>& pack, Place from, Place to,
                             const std::function<void(const Frame&)>& visit) {
  PackReader frames(pack);
  while (from < std::min(to, pack->summary().end)) {
    std::optional<Frame> frame;
    try {
      frames.seek(from);
      frame = frames.next();
    } catch (const Error& error) {
      if (error.code() != ErrorCode::damaged) throw;
    }
    if (frame && frame->place < to) visit(*frame);
    from = frame ? frame->end : frames.place_after_damage(from);
  }
}

}  // namespace

bool shows_holes(const Frame& frame) {
  if (horizon_in(frame)) return true;
  return !frame.record.empty() &&
         (record_in(frame.record).chain() || record_in(frame.record).erasure() != nullptr);
}

bool follows(Segments& segments, Place end, const Frame& frame) {
  if (frame.place <= end) return true;
  // Otherwise it must be the first frame of its file, and no trim may have cut into that.
  const auto file = segments.containing(frame.place);
  if (file->start != end) return false;
  if (!file->pack) return frame.place == file->first_frame();
  const PackSummary& pack = file->pack->summary();
  return frame.place == file->pack->frame_blocks()[0].first &&
         (pack.floor == 0 || pack.first_revision > pack.floor);
}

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
    if (segment->pack) for_each_sound_frame_in(segment->pack, from, to, visit);
    // It was condensed while it was read, and its one frame stands for all of its places.
    if (segment->condensed) from = segment->start;
    while (const auto frame = segment->pack ? std::nullopt : next_sound_frame(*segment, from, to)) {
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
    map.first_logged = UINT64_MAX;
  };
  for_each_sound_frame(segments, 0, end, [&](const Frame& frame) {
    if (!follows(segments, map.head.end, frame)) add_gap(frame.place);
    map.head = head_after(map.head, frame);
    map.has_holes = map.has_holes || shows_holes(frame);
    if (const auto setting = horizon_in(frame)) map.horizon = Horizon(0, *setting);
    if (frame.record.empty()) return;
    const format::Record& record = record_in(frame.record);
    for (auto gap = map.gaps.rbegin(); gap != map.gaps.rend() && !gap->revision_after; ++gap) {
      gap->revision_after = first_revision_of(record);
      // The stand-in of a floor has lost changes that had not expired.
      map.first_logged = record.revision() + (record.first_revision() ? 1 : 0);
    }
  });
  if (map.head.end < end) add_gap(end);
  return map;
}

}  // namespace wakedb::detail
