#pragma once

#include <memory>
#include <optional>
#include <string>

#include "log/frame.h"
#include "log/pack_reader.h"
#include "log/segment.h"

namespace wakedb::detail {

/// Says where a frame is stored, for a message.
std::string frame_name(const Segment& segment, Place place);
/// Throws ErrorCode::damaged for the frame at `place`, met while looking for `revision`.
[[noreturn]] void report_bad_frame(const Segment& segment, Place place, Revision revision);
/// The same for a whole record that is not the one which should come next.
[[noreturn]] void report_broken_chain(const Segment& segment, Revision revision);

/// Walks the log's frames, from one file into the next. It does not know where the log ends. It
/// keeps a frame's bytes mapped only until it is asked for the next, so a temporary gives none.
class FrameReader {
 public:
  /// `place` is the start of a segment or of a frame. In a pack it may be any.
  FrameReader(Segments& segments, Place place) : segments_(&segments), place_(place) {}

  /// Where the next frame is.
  Place place() const { return place_; }
  /// The segment of the frame last asked for.
  const std::shared_ptr<const Segment>& segment() const { return segment_; }

  /// The next frame if it is whole. Otherwise the reader stays where it is.
  std::optional<Frame> try_next() &;
  /// The next frame, which is known to have been written. Throws ErrorCode::damaged, naming its
  /// place and `revision`, the one that is being looked for.
  Frame next(Revision revision) &;
  /// The same, without checking the payload.
  Frame skim(Revision revision) &;

  [[noreturn]] void report_damage(Revision revision) const;

 private:
  std::optional<Frame> peek();

  Segments* segments_;
  Place place_;
  std::shared_ptr<const Segment> segment_;
  std::uint32_t generation_ = 0;
  std::unique_ptr<PackReader> pack_;
};

}  // namespace wakedb::detail
