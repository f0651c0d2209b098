#pragma once

#include <wakedb/history.h>

#include "txn/engine.h"

namespace wakedb::detail {

/// See Database::diff.
Diff diff(Engine& engine, Revision from, Revision to);

}  // namespace wakedb::detail
