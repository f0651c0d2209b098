#pragma once

#include <functional>

#include "history/clock_watch.h"
#include "txn/engine.h"
#include "txn/horizon.h"

namespace wakedb::detail {

/// Raises each table's floor in `horizon` as far as its age and the consumers allow. `watch` is
/// called only if some table has changes that could expire. `grace` is added to each age.
void raise_by_age(Horizon& horizon, Engine& engine, const State& state,
                  const std::function<ClockWatch()>& watch, std::chrono::seconds grace = {});

/// Raises the floor of each table with a short history as far as its age and the consumers allow.
/// What lies below cannot be read from then on, and leaves the disk when it is packed.
void expire_short_histories(Engine& engine);

}  // namespace wakedb::detail
