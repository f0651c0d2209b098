#pragma once

#include <wakedb/stats.h>

#include "txn/engine.h"

namespace wakedb::detail {

Stats gather_stats(Engine& engine);

}  // namespace wakedb::detail
