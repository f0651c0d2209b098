#pragma once

#include "txn/engine.h"

namespace wakedb::detail {

/// Replaces each run of folded segments that follows the last record, and holds only settings such
/// as consumers' positions, by one segment with their net effect. No trim can remove those, since
/// the last record is always kept, and yet consumers must be able to go on storing positions.
void condense_bookkeeping(Engine& engine);

}  // namespace wakedb::detail
