#pragma once

#include <cstdint>
#include <vector>

#include "store/store_view.h"

namespace wakedb::detail {

/// The places at which to commit on the way to folding `view`, whose generations have ended. LMDB
/// keeps each page that a transaction changes in memory, and in large tables nearly every key has a
/// page to itself; so there a fold goes in steps, which costs little.
std::vector<Place> plan_fold(const StoreView& view, std::uint64_t table_bytes);

/// Brings the checkpoint from where `view` found it up to the view's place, which must be durable
/// in the log. The checkpoint may not have moved in between. The caller commits.
void write_fold(const StoreView& view, CheckpointWriter& writer);

}  // namespace wakedb::detail
