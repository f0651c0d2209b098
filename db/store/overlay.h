#pragma once

#include <algorithm>
#include <atomic>
#include <memory>
#include <vector>

#include "log/segment.h"
#include "store/key_file.h"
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

/// All that the log has done since `base`, which is or was the checkpoint: the older part in key
/// files, and the newest in memory. The lists never change, though the newest generation grows.
///
/// Laid over any checkpoint from `base` on, it gives the state at any place up to its own end that
/// is not before that checkpoint's reach, or before filed().
struct Overlay {
  /// Where the key files end, or 0.
  Place filed() const { return files.empty() ? 0 : files.front()->end(); }
  Place end() const {
    return generations.empty() ? std::max(base, filed()) : generations.front()->end.load();
  }

  /// At least as many keys as it has up to `place`, where a generation must have ended.
  std::uint64_t keys_before(Place place) const {
    std::uint64_t keys = 0;
    for (const auto& generation : generations) {
      if (generation->begin < place) keys += generation->map.size();
    }
    for (const auto& file : files) keys += file->keys();
    return keys;
  }

  Place base = 0;
  /// Newest first.
  std::vector<std::shared_ptr<Generation>> generations = {};
  KeyFiles files = {};
};

}  // namespace wakedb::detail
