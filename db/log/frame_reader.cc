#include "log/frame_reader.h"

#include <fmt/format.h>

#include <algorithm>

namespace wakedb::detail {

std::optional<Frame> FrameReader::peek() {
  if (!segment_ || !segment_->contains(place_)) segment_ = segments_->containing(place_);
  const Place first = segment_->first_frame();
  return frame_at(*segment_, segment_->condensed ? first : std::max(place_, first));
}

std::optional<Frame> FrameReader::try_next() {
  auto frame = peek();
  if (!frame || !frame->intact()) return std::nullopt;
  place_ = frame->end;
  return frame;
}

Frame FrameReader::next(Revision revision) {
  const auto frame = try_next();
  if (!frame) report_damage(revision);
  return *frame;
}

Frame FrameReader::skim(Revision revision) {
  const auto frame = peek();
  if (!frame) report_damage(revision);
  place_ = frame->end;
  return *frame;
}

void FrameReader::report_damage(Revision revision) const {
  report_bad_frame(*segment_, std::max(place_, segment_->first_frame()), revision);
}

void report_bad_frame(const Segment& segment, Place place, Revision revision) {
  throw Error(ErrorCode::damaged,
              fmt::format("the log is damaged at revision {}: the frame at byte {} of {} fails its "
                          "checksum{}",
                          revision, place - segment.start, segment.path, after_damaged_log));
}

void report_broken_chain(const Segment& segment, Revision revision) {
  throw Error(ErrorCode::damaged,
              fmt::format("the log is damaged at revision {}: the record there, in {}, does not "
                          "follow the one before{}",
                          revision, segment.path, after_damaged_log));
}

}  // namespace wakedb::detail
