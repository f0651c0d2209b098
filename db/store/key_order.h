#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory_resource>
#include <mutex>
#include <string_view>

#include "store/map_node.h"

namespace wakedb::detail {

/// A skip list of nodes. Any thread may call it, and searches take no lock.
///
/// Finding a key's place misses the processor's cache at most steps, which would be the largest
/// cost of a commit. So nodes join only when a scan or a fold needs them, many at once and sorted.
class KeyOrder {
 public:
  explicit KeyOrder(std::pmr::memory_resource& memory)
      : start_(MapNode::create(memory, {}, MapNode::max_height, nullptr)) {}

  /// The height to give a node, from a random number.
  static std::size_t height_for(std::uint64_t coins);

  /// Returns once the node in `last_added`, and all that were added before it, have joined.
  void take_in(const std::atomic<MapNode*>& last_added);

  // Null where there is no such node.
  const MapNode* first_at_or_after(std::string_view key) const;
  const MapNode* last_before(std::string_view key) const;

 private:
  /// The last node before some key, at each level.
  using Path = std::array<MapNode*, MapNode::max_height>;

  Path path_from_start() const;
  /// Moves `path` on to `key` in its lowest `levels`, and returns the node after path[0].
  static MapNode* descend(std::string_view key, Path& path, std::size_t levels);
  /// `path` must lead to a lower key, and is left leading past this one.
  static void insert(MapNode* node, Path& path);

  MapNode* const start_;
  std::mutex joining_mutex_;
  std::atomic<const MapNode*> last_joined_ = nullptr;
};

}  // namespace wakedb::detail
