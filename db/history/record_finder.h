#pragma once

#include <wakedb/log.h>

#include <memory>
#include <utility>

#include "log/frame.h"
#include "txn/engine.h"

namespace wakedb::detail {

/// A frame with a record, and the segment that keeps it readable.
class FoundRecord {
 public:
  FoundRecord(Frame frame, std::shared_ptr<const Segment> segment)
      : frame_(std::move(frame)), segment_(std::move(segment)) {}

  /// A pack or a trim may unmap its bytes once this object is gone, so a temporary gives none.
  const Frame& frame() const& { return frame_; }
  void frame() const&& = delete;
  Place place() const { return frame_.place; }
  const std::shared_ptr<const Segment>& segment() const { return segment_; }

 private:
  Frame frame_;
  std::shared_ptr<const Segment> segment_;
};

/// As the only change that is wanted, it asks for no image at all.
inline constexpr std::uint32_t no_change = UINT32_MAX;

/// The record of `revision` or its stand-in, checked, from the floor up to the head of `state`. It
/// starts at the nearest mark or in a pack's index, so the time does not depend on the length of
/// the log. Given `only`, the images of all other changes may be any bytes at all. Throws
/// ErrorCode::trimmed, other_history or damaged.
FoundRecord find_record(Engine& engine, const State& state, Revision revision,
                        std::optional<std::uint32_t> only = {});

/// The pack that has that record, if there is one that this handle knows of or, with `afresh`, any.
std::shared_ptr<const Segment> pack_with(Segments& segments, Revision revision,
                                         bool afresh = false);

/// The change that a row, a tombstone or a later change points to. Throws ErrorCode::trimmed if it
/// has left the log since that was read.
const format::Change& linked_change(const format::Record& record, std::uint32_t ordinal);

/// The last revision above `low` and up to `high` whose frame passes `test`, or else `low`. Once a
/// record fails the test, all later ones must. The test may not look at images.
Revision last_revision_between(Engine& engine, const State& state, Revision low, Revision high,
                               const std::function<bool(const Frame&)>& test);

/// Call this on ErrorCode::damaged from reading what follows `after`. If a trim is what removed it,
/// this throws ErrorCode::trimmed instead.
void blame_trim(Engine& engine, Revision after);

}  // namespace wakedb::detail
