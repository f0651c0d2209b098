#pragma once

#include <optional>

#include "log/segment.h"
#include "os/directory.h"

namespace wakedb::detail {

/// Where the log ends, as found by reading it.
struct LogEnd {
  /// The end of the last whole frame, and the last revision before that.
  Place end = 0;
  Revision revision = 0;
  /// How far the log is known to have been synced.
  Place synced = 0;
  /// The end of the debris after `end`, or 0 if only zeros follow.
  Place debris_end = 0;
  bool closed_cleanly = false;
};

/// Reads the log from `from`, which follows `revision`, without changing it. `synced` is how far
/// other files show that it was synced. A bad frame is a torn tail only if nothing shows that it
/// was ever synced; otherwise this throws ErrorCode::damaged.
LogEnd find_log_end(Segments& segments, Place from, Revision revision, Place synced);

/// For the handle that is alone: makes the log durable up to its end, and builds the control file.
/// A torn tail is only marked, for the first writer to cut.
void adopt_log_end(Directory& directory, Segments& segments, const LogEnd& found);

}  // namespace wakedb::detail
