#pragma once

#include "log/recovery.h"

// What a repair does to a damaged log before it can go on from that log's end.
namespace wakedb::detail {

/// Writes anew each segment's header that fails its checksum, if a frame shows that the file is
/// this database's and has the right name. Nothing is lost by that.
void mend_segment_headers(const Location& location, Segments& segments);

/// As find_log_end(), but it goes on past damage. If the last segment is missing or cut, it throws
/// ErrorCode::damaged or, with `may_start_anew`, begins a segment beyond it. No handle may be live.
LogEnd find_end_past_damage(const Location& location, Segments& segments, Place synced,
                            bool may_start_anew);

}  // namespace wakedb::detail
