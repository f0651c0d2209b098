#pragma once

#include <optional>

#include "log/frame.h"
#include "store/store_view.h"

// Finding a way past damage in the log. A frame's checksum covers its place, so a frame can be
// recognised without those before it.
namespace wakedb::detail {

/// The first whole frame of `segment`, which is no pack, that begins at or after `from`, and before
/// `to`.
std::optional<Frame> next_sound_frame(const Segment& segment, Place from, Place to);

/// Where a record that `segment` should have is, at or after `from`. Empty if it is damaged.
std::optional<Place> find_sound_record(const Segment& segment, Revision revision, Place from);

/// Where the record of the view's floor is, whatever damage lies below it. Empty if it is damaged
/// itself. Throws ErrorCode::damaged if its segment is.
std::optional<Place> find_floor_record(Segments& segments, const StoreView& view);

}  // namespace wakedb::detail
