#pragma once

#include <cstdint>
#include <functional>

#include "store/store_view.h"

namespace wakedb::detail {

/// About how much of the tables one step of a fold rewrites.
std::uint64_t fold_step_bytes(std::uint64_t max_unfolded_bytes);

/// Brings the checkpoint up to `place`, where one of the overlay's generations or its key files
/// end, and up to which the log must be durable. Nothing else may change the checkpoint meanwhile.
///
/// It commits in steps, each a range of keys, and the last moves the head. One large commit would
/// hold all its pages on the heap, take time quadratic in their number, and leave the log's syncs
/// queueing behind its own. `progress` is called between steps.
void fold_up_to(Place place, const std::shared_ptr<const Overlay>& overlay, Segments& segments,
                const Checkpoint& checkpoint, std::uint64_t step_bytes,
                const std::function<void(std::uint32_t percent)>& progress = {});

}  // namespace wakedb::detail
