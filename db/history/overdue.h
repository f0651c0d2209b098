#pragma once

#include "txn/engine.h"

// Only a handle that may write can log a floor, but history also grows old while none is open. A
// handle therefore hides from its own readers what such a handle would have let go of by now. This
// changes no file.
namespace wakedb::detail {

/// Every handle calls this when it opens.
void hide_overdue(Engine& engine);
/// A read-only handle calls this each second. It leaves the matter to a writer, if there is one.
void keep_hiding(Engine& engine);

/// For a handle that has just logged the floors that are due.
void stop_hiding(Engine& engine);

}  // namespace wakedb::detail
