#include "log/frame_reader.h"

#include <fmt/format.h>

#include <algorithm>

namespace wakedb::detail {

std::optional<Frame> FrameReader::peek() {
  if (const std::uint32_t now = segments_->generation();
      !segment_ || !segment_->contains(place_) || generation_ != now) {
    auto found = segments_->containing(place_);
    // Starting anew in the same pack would inflate all of its blocks again.
    if (!pack_ || !found->pack || found->pack->checksum() != segment_->pack->checksum()) {
      pack_ = found->pack ? std::make_unique<PackReader>(found->pack) : nullptr;
      segment_ = std::move(found);
    }
    generation_ = now;
  }
  if (!pack_) {
    const Place first = segment_->first_frame();
    return frame_at(*segment_, segment_->condensed ? first : std::max(place_, first));
  }
  try {
    pack_->seek(place_);
    return pack_->next();
  } catch (const Error& error) {
    if (error.code() != ErrorCode::damaged) throw;
    return std::nullopt;
  }
}

std::optional<Frame> FrameReader::try_next() & {
  auto frame = peek();
  if (!frame || !frame->intact()) return std::nullopt;
  place_ = frame->end;
  return frame;
}

Frame FrameReader::next(Revision revision) & {
  auto frame = try_next();
  if (!frame) report_damage(revision);
  return std::move(*frame);
}

Frame FrameReader::skim(Revision revision) & {
  auto frame = peek();
  if (!frame) report_damage(revision);
  place_ = frame->end;
  return std::move(*frame);
}

void FrameReader::report_damage(Revision revision) const {
  report_bad_frame(*segment_, std::max(place_, segment_->first_frame()), revision);
}

std::string frame_name(const Segment& segment, Place place) {
  if (segment.pack) return fmt::format("a compressed part of {}", segment.path);
  return fmt::format("the data at byte {} of {}", place - segment.start, segment.path);
}

void report_bad_frame(const Segment& segment, Place place, Revision revision) {
  throw Error(ErrorCode::damaged,
              fmt::format("the log is damaged at revision {}: {} fails its checksum{}", revision,
                          frame_name(segment, place), after_damaged_log));
}

void report_broken_chain(const Segment& segment, Revision revision) {
  throw Error(ErrorCode::damaged,
              fmt::format("the log is damaged at revision {}: the record there, in {}, does not "
                          "follow the one before{}",
                          revision, segment.path, after_damaged_log));
}

}  // namespace wakedb::detail
