#pragma once

#include <atomic>
#include <memory>
#include <vector>

#include "log/segment.h"
#include "store/versioned_map.h"

namespace wakedb::detail {

/// What one stretch of the log did to the store. Each version is stamped with the end of its frame.
struct Generation {
  Generation(Place first, std::size_t expected_keys)
      : map(expected_keys), begin(first), end(first) {}

  VersionedMap map;
  /// The entries point into these.
  std::vector<std::shared_ptr<const void>> frames;
  const Place begin;
  std::atomic<Place> end;
};

/// All that the log has done since `base`, which is or was the checkpoint. The list never changes,
/// though its newest generation grows.
///
/// Laid over any checkpoint from `base` on, it gives the state at any place from that checkpoint's
/// reach to its own end.
struct Overlay {
  Place base = 0;
  /// Newest first.
  std::vector<std::shared_ptr<Generation>> generations;
};

}  // namespace wakedb::detail
