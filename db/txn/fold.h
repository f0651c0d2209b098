#pragma once

#include <cstdint>
#include <vector>

#include "store/store_view.h"
#include "txn/fold_limits.h"

namespace wakedb::detail {

/// The places at which to commit on the way to folding `view`, whose generations have ended.
std::vector<Place> plan_fold(const StoreView& view, std::uint64_t table_bytes,
                             const FoldLimits& limits);

/// Brings the checkpoint from where `view` found it up to the view's place, which must be durable
/// in the log. The checkpoint may not have moved in between. The caller commits.
void write_fold(const StoreView& view, CheckpointWriter& writer);

}  // namespace wakedb::detail
