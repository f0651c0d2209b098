#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory_resource>
#include <string_view>

#include "store/map_node.h"

namespace wakedb::detail {

/// A hash table of nodes, with open addressing and of a fixed size. One thread at a time may insert
/// while any number find.
///
/// Most searches are for keys that are not there. So each slot has one byte of its key's hash in an
/// array apart, which is small enough to stay in the processor's cache and answers those alone.
class KeyTable {
 public:
  /// `slots` is a power of two. It lives as long as `memory`, and needs no destruction.
  KeyTable(std::pmr::memory_resource& memory, std::size_t slots)
      : mask_(slots - 1),
        tags_(std::pmr::polymorphic_allocator<Tag>(&memory).allocate(slots)),
        nodes_(std::pmr::polymorphic_allocator<MapNode*>(&memory).allocate(slots)) {
    std::uninitialized_value_construct_n(tags_, slots);
  }

  /// How many nodes it may be given.
  std::size_t capacity() const { return (mask_ + 1) / 2; }

  MapNode* find(std::string_view key, std::uint64_t key_hash) const {
    const std::uint8_t wanted = tag_of(key_hash);
    for (std::size_t at = key_hash & mask_;; at = (at + 1) & mask_) {
      const std::uint8_t tag = tags_[at].load(std::memory_order_acquire);
      if (tag == vacant) return nullptr;
      if (tag == wanted && nodes_[at]->key() == key) return nodes_[at];
    }
  }

  void insert(MapNode* node, std::uint64_t key_hash) {
    std::size_t at = key_hash & mask_;
    while (tags_[at].load(std::memory_order_relaxed) != vacant) at = (at + 1) & mask_;
    nodes_[at] = node;
    tags_[at].store(tag_of(key_hash), std::memory_order_release);
  }

 private:
  using Tag = std::atomic<std::uint8_t>;
  static constexpr std::uint8_t vacant = 0;

  static std::uint8_t tag_of(std::uint64_t key_hash) {
    return static_cast<std::uint8_t>(key_hash >> 56U | 1U);
  }

  const std::size_t mask_;
  Tag* const tags_;
  MapNode** const nodes_;
};

}  // namespace wakedb::detail
