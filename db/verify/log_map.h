#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "log/frame.h"
#include "store/head.h"
#include "txn/horizon.h"

namespace wakedb::detail {

/// Which parts of a log can be read, when any of it may be damaged or missing.
struct LogMap {
  /// A stretch that cannot be read.
  struct Gap {
    Place begin = 0;
    Place end = 0;
    /// The revisions of the last record before it and of the first after it, if there are any.
    std::optional<Revision> revision_before = {};
    std::optional<Revision> revision_after = {};
  };

  /// The log can be read from here to its end.
  Place sound_from() const { return gaps.empty() ? 0 : gaps.back().end; }
  /// Whether no damage touches the floor's record or anything after it.
  bool is_sound_from_floor() const {
    return gaps.empty() || gaps.back().revision_after.value_or(UINT64_MAX) <= head.floor;
  }

  /// In order. What a trim has removed is a gap too.
  std::vector<Gap> gaps;
  /// What the frames that can be read add up to.
  Head head;
  Place end = 0;
  /// The first revision from which the log has every change that has not expired or been erased.
  Revision first_logged = 0;
  Horizon horizon;
  /// See shows_holes().
  bool has_holes = false;
};

/// Whether the frame shows that changes have expired or were erased, or are about to be.
bool shows_holes(const Frame& frame);

/// Whether nothing is missing between a frame that ended at `end` and this one.
bool follows(Segments& segments, Place end, const Frame& frame);

/// Visits each whole frame between two places, and passes over all else.
void for_each_sound_frame(Segments& segments, Place from, Place to,
                          const std::function<void(const Frame&)>& visit);

/// Maps the log from its beginning to `end`.
LogMap map_log(Segments& segments, Place end);

}  // namespace wakedb::detail
