#pragma once

#include <optional>

#include "store/store_view.h"

// The key spaces of the tables' file that still have entries which nothing will read again.
namespace wakedb::detail {

/// The first space that no table or index has used yet, according to the view's schema.
Space first_unclaimed_space(const StoreView& view);

/// One that belongs to a dropped index, or to a dropped table whose past has gone. This goes by
/// what is folded, since no snapshot is ever taken of an earlier state.
std::optional<Space> find_dropped_space(const Checkpoint& checkpoint);

/// One from `unclaimed` on, which can only hold part of an index that is not logged.
std::optional<Space> find_unclaimed_space(const Checkpoint& checkpoint, Space unclaimed);

}  // namespace wakedb::detail
