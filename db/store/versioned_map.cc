#include "store/versioned_map.h"

#include <bit>
#include <new>

#include "os/bytes.h"

namespace wakedb::detail {

VersionedMap::VersionedMap(std::size_t expected_keys)
    : table_(new_table(expected_keys)), order_(memory_) {}

void VersionedMap::put(std::string_view key, std::uint64_t stamp, const Entry& entry) {
  add_version(key, {.stamp = stamp, .entry = entry});
}

void VersionedMap::erase(std::string_view key, std::uint64_t stamp) {
  add_version(key, {.stamp = stamp, .entry = {}, .erased = true});
}

std::string_view VersionedMap::keep(std::string_view bytes) {
  if (bytes.empty()) return {};
  auto* copy = static_cast<char*>(memory_.allocate(bytes.size(), 8));
  return {copy, bytes.copy(copy, bytes.size())};
}

void VersionedMap::add_version(std::string_view key, const Version& version) {
  const std::uint64_t key_hash = hash(key);
  MapNode* node = table_.load(std::memory_order_relaxed)->find(key, key_hash);
  if (node == nullptr) node = add_node(key, key_hash);
  node->push(*new (memory_.allocate(sizeof(Version), alignof(Version))) Version(version));
}

MapNode* VersionedMap::add_node(std::string_view key, std::uint64_t key_hash) {
  KeyTable* table = table_.load(std::memory_order_relaxed);
  if (size_ == table->capacity()) {
    table = new_table(4 * size_);
    table_.store(table, std::memory_order_release);
  }
  // The height owes nothing to the key, so that no choice of keys makes the order slow.
  MapNode* node = MapNode::create(memory_, key, KeyOrder::height_for(hash(bytes_of(size_))),
                                  last_added_.load(std::memory_order_relaxed));
  table->insert(node, key_hash);
  last_added_.store(node, std::memory_order_release);
  ++size_;
  return node;
}

KeyTable* VersionedMap::new_table(std::size_t capacity) {
  auto* table = new (memory_.allocate(sizeof(KeyTable), alignof(KeyTable)))
      KeyTable(memory_, 2 * std::bit_ceil(capacity));
  for (MapNode* node = last_added_; node != nullptr; node = node->added_before()) {
    table->insert(node, hash(node->key()));
  }
  return table;
}

}  // namespace wakedb::detail
