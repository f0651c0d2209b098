#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <memory_resource>
#include <new>
#include <string_view>

#include "store/keys.h"

namespace wakedb::detail {

/// What a key of a VersionedMap held from one stamp on.
struct Version {
  std::uint64_t stamp = 0;
  const Version* older = nullptr;
  Entry entry;
  bool erased = false;
};

/// A key of a VersionedMap and its versions. In memory, the key's bytes and then its links in the
/// skip list follow it.
class MapNode {
 public:
  static constexpr std::size_t max_height = 12;

  /// `key` is padded, and is copied.
  static MapNode* create(std::pmr::memory_resource& memory, std::string_view key,
                         std::size_t height, MapNode* added_before) {
    const std::size_t bytes = sizeof(MapNode) + key.size() + height * sizeof(Link);
    auto* node =
        new (memory.allocate(bytes, alignof(MapNode))) MapNode(key.size(), height, added_before);
    key.copy(reinterpret_cast<char*>(node + 1), key.size());
    std::uninitialized_value_construct_n(&node->link(0), height);
    return node;
  }

  std::string_view key() const { return {reinterpret_cast<const char*>(this + 1), key_bytes_}; }

  /// The newest version whose stamp is at most `stamp`, or null.
  const Version* at(std::uint64_t stamp) const {
    const Version* version = newest_.load(std::memory_order_acquire);
    while (version != nullptr && version->stamp > stamp) version = version->older;
    return version;
  }
  /// Only the map's writer may call it.
  void push(Version& version) {
    version.older = newest_.load(std::memory_order_relaxed);
    newest_.store(&version, std::memory_order_release);
  }

  /// The nodes of a map form a list, from the last that was added to the first.
  MapNode* added_before() const { return added_before_; }

  /// The node with the next key, once this one is in a KeyOrder.
  const MapNode* next() const { return link(0).load(std::memory_order_acquire); }

 private:
  friend class KeyOrder;
  using Link = std::atomic<MapNode*>;

  MapNode(std::size_t key_bytes, std::size_t height, MapNode* added_before)
      : added_before_(added_before),
        key_bytes_(static_cast<std::uint32_t>(key_bytes)),
        height_(static_cast<std::uint32_t>(height)) {}

  Link& link(std::size_t level) const {
    char* links = const_cast<char*>(key().data()) + key_bytes_;
    return reinterpret_cast<Link*>(links)[level];
  }

  std::atomic<const Version*> newest_ = nullptr;
  MapNode* const added_before_;
  const std::uint32_t key_bytes_;
  const std::uint32_t height_;
};

}  // namespace wakedb::detail
