#pragma once

#include "txn/engine.h"

namespace wakedb::detail {

/// The chore of a handle that may write. It applies the retention policy and each short history,
/// and if the disk is then short of room for the next commits, frees what it may: stale bookkeeping
/// always, and the oldest history if the policy has a cap.
void keep_house(Engine& engine);

}  // namespace wakedb::detail
