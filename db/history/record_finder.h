#pragma once

#include <wakedb/log.h>

#include <memory>

#include "log/frame.h"
#include "txn/engine.h"

namespace wakedb::detail {

/// A frame with a record, and the segment that keeps it readable.
struct FoundRecord {
  Frame frame;
  std::shared_ptr<const Segment> segment;
};

/// The record of `revision`, checked, from the floor up to the head of `state`. It starts at the
/// nearest mark, so the time does not depend on the length of the log.
/// Throws ErrorCode::trimmed, other_history or damaged.
FoundRecord find_record(Engine& engine, const State& state, Revision revision);

/// The last revision above `low` and up to `high` whose frame passes `test`, or else `low`. Once a
/// record fails the test, all later ones must.
Revision last_revision_between(Engine& engine, const State& state, Revision low, Revision high,
                               const std::function<bool(const Frame&)>& test);

/// Call this on ErrorCode::damaged from reading what follows `after`. If a trim is what removed it,
/// this throws ErrorCode::trimmed instead.
void blame_trim(Engine& engine, Revision after);

}  // namespace wakedb::detail
