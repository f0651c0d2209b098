#pragma once

#include <functional>

#include "history/clock_watch.h"
#include "txn/engine.h"
#include "txn/horizon.h"

namespace wakedb::detail {

/// The logged horizon, with each table's floor as high as its age and the consumers allow. `watch`
/// is called only if some table has changes that could expire.
Horizon due_horizon(Engine& engine, const State& state, const std::function<ClockWatch()>& watch);

/// Raises the floor of each table with a short history as far as its age and the consumers allow.
/// What lies below cannot be read from then on, and leaves the disk when it is packed.
void expire_short_histories(Engine& engine);

}  // namespace wakedb::detail
