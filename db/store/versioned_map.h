#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory_resource>
#include <string_view>

#include "store/key_order.h"
#include "store/key_table.h"

namespace wakedb::detail {

/// An ordered map that keeps every version of every key, and frees nothing until it is destroyed.
/// One thread at a time may write while any number read, and no put waits for a reader.
class VersionedMap {
 public:
  /// It need not stop to grow before it has `expected_keys`.
  explicit VersionedMap(std::size_t expected_keys = 8);

  // Stamps must not go down. The key is copied; the entry's data must outlive the map.
  void put(std::string_view key, std::uint64_t stamp, const Entry& entry);
  void erase(std::string_view key, std::uint64_t stamp);
  /// A copy of `bytes` that lives as long as the map, aligned to 8.
  std::string_view keep(std::string_view bytes);

  /// How many keys it has. Only the writer may ask.
  std::size_t size() const { return size_; }

  /// The key's newest version up to `stamp`, or null.
  const Version* find(std::string_view key, std::uint64_t key_hash, std::uint64_t stamp) const {
    const MapNode* node = table_.load(std::memory_order_acquire)->find(key, key_hash);
    return node != nullptr ? node->at(stamp) : nullptr;
  }

  /// Has at least the keys that were written before this call. It may wait for another thread
  /// that is sorting them.
  const KeyOrder& in_order() const {
    order_.take_in(last_added_);
    return order_;
  }

 private:
  void add_version(std::string_view key, const Version& version);
  MapNode* add_node(std::string_view key, std::uint64_t key_hash);
  KeyTable* new_table(std::size_t capacity);

  std::pmr::monotonic_buffer_resource memory_;
  std::size_t size_ = 0;
  std::atomic<MapNode*> last_added_ = nullptr;
  /// A reader may go on using one that was outgrown.
  std::atomic<KeyTable*> table_;
  mutable KeyOrder order_;
};

}  // namespace wakedb::detail
