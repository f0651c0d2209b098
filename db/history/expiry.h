#pragma once

#include "txn/engine.h"

namespace wakedb::detail {

/// Raises the floor of each table with a short history as far as its age and the consumers allow.
/// What lies below cannot be read from then on, and leaves the disk when it is packed.
void expire_short_histories(Engine& engine);

}  // namespace wakedb::detail
