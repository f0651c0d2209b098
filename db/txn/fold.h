#pragma once

#include "store/store_view.h"

namespace wakedb::detail {

/// Brings the checkpoint from where `view` found it up to the view's place, which must be durable
/// in the log. The checkpoint may not have moved in between. The caller commits.
void write_fold(const StoreView& view, CheckpointWriter& writer);

}  // namespace wakedb::detail
