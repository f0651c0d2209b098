#pragma once

#include "migrate/create.h"
#include "verify/held_database.h"

namespace wakedb::detail {

/// Starts `made` as a trimmed database that ends at the source's floor: a log of that one record,
/// and the tables as they then were, which are found by undoing all later changes.
/// Returns where the source's log goes on from there.
Place copy_floor(HeldDatabase& source, NewDatabase& made, const Options& options);

}  // namespace wakedb::detail
