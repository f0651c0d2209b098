#pragma once

#include <vector>

#include "txn/engine.h"

namespace wakedb::detail {

/// The present entry or tombstone of each row of `table` that has changed since `revision`. It
/// costs in proportion to the log since then or to the table, whichever is less.
std::vector<Entry> rows_changed_since(Engine& engine, const State& now, const StoredTable& table,
                                      Revision revision);

}  // namespace wakedb::detail
