#pragma once

#include "migrate/create.h"
#include "txn/horizon.h"

namespace wakedb::detail {

/// Finishes a copy. If its source hid anything as `overdue`, the copy loses that for good.
void finish_copy(NewDatabase& made, const std::shared_ptr<const Horizon>& overdue, Options options);

}  // namespace wakedb::detail
