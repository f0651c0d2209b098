#pragma once

#include <wakedb/reconciler.h>

namespace scheduler {

/// Keeps every job on a node that is up, as far as there are slots, until it is stopped.
wakedb::Reconciler start_placement(const wakedb::Database& db);

}  // namespace scheduler
