#pragma once

#include <cstdint>
#include <functional>

#include "txn/follower.h"

namespace wakedb::detail {

/// About how much of the tables one step of a fold rewrites.
std::uint64_t fold_step_bytes(std::uint64_t max_unfolded_bytes);

/// Brings the checkpoint up to `place`, where the follower has ended a generation and up to which
/// the log must be durable. Nothing else may change the checkpoint meanwhile.
///
/// It commits in steps, each a range of keys, and the last moves the head. One large commit would
/// hold all its pages on the heap, take time quadratic in their number, and leave the log's syncs
/// queueing behind its own.
void fold_up_to(Place place, Follower& follower, const Checkpoint& checkpoint,
                std::uint64_t step_bytes,
                const std::function<void(std::uint32_t percent)>& progress = {});

}  // namespace wakedb::detail
