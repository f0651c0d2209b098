#include "store/versioned_map.h"

#include <bit>
#include <memory>
#include <new>
#include <span>

namespace wakedb::detail {

VersionedMap::VersionedMap() : start_(new_node({}, max_height)), slots_(new_slots(16)) {}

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

const VersionedMap::Node* VersionedMap::find(std::string_view key, std::uint64_t key_hash) const {
  const Slots& table = *slots_.load(std::memory_order_acquire);
  for (std::size_t at = key_hash;; ++at) {
    const Slot& slot = table.slots[at & table.mask];
    const Node* node = slot.node.load(std::memory_order_acquire);
    if (node == nullptr || (slot.key_hash == key_hash && node->key() == key)) return node;
  }
}

const VersionedMap::Node* VersionedMap::first_at_or_after(std::string_view key) const {
  Path path;
  return descend(key, path);
}

const VersionedMap::Node* VersionedMap::last_before(std::string_view key) const {
  Path path;
  descend(key, path);
  return path[0] != start_ ? path[0] : nullptr;
}

void VersionedMap::add_version(std::string_view key, const Version& version) {
  const std::uint64_t key_hash = hash(key);
  auto* node = const_cast<Node*>(find(key, key_hash));
  if (node == nullptr) {
    node = insert_in_order(key);
    insert_in_slots(node, key_hash);
  }
  auto* newest = new (memory_.allocate(sizeof(Version), alignof(Version))) Version(version);
  newest->older = node->newest_.load(std::memory_order_relaxed);
  node->newest_.store(newest, std::memory_order_release);
}

VersionedMap::Node* VersionedMap::new_node(std::string_view key, std::size_t height) {
  const std::size_t bytes = sizeof(Node) + key.size() + height * sizeof(std::atomic<Node*>);
  auto* node = new (memory_.allocate(bytes, alignof(Node))) Node(key.size());
  key.copy(reinterpret_cast<char*>(node + 1), key.size());
  std::uninitialized_value_construct_n(&node->link(0), height);
  return node;
}

VersionedMap::Node* VersionedMap::insert_in_order(std::string_view key) {
  Path path;
  // It is there already if memory ran out between this and the hash table.
  if (Node* found = descend(key, path); found != nullptr && found->key() == key) return found;

  // One node in four reaches each next level.
  const std::uint64_t coins = hash(bytes_of(size_)) | std::uint64_t{1} << (2 * (max_height - 1));
  const std::size_t height = 1 + static_cast<std::size_t>(std::countr_zero(coins)) / 2;
  Node* node = new_node(key, height);
  for (std::size_t level = 0; level < height; ++level) {
    std::atomic<Node*>& before = path[level]->link(level);
    node->link(level).store(before.load(std::memory_order_relaxed), std::memory_order_relaxed);
    before.store(node, std::memory_order_release);
  }
  return node;
}

VersionedMap::Node* VersionedMap::descend(std::string_view key, Path& path) const {
  Node* node = start_;
  Node* next = nullptr;
  for (std::size_t level = max_height; level-- > 0;) {
    while ((next = node->link(level).load(std::memory_order_acquire)) != nullptr &&
           compare_keys(next->key(), key) < 0) {
      node = next;
    }
    path[level] = node;
  }
  return next;
}

VersionedMap::Slots* VersionedMap::new_slots(std::size_t count) {
  auto* slots = static_cast<Slot*>(memory_.allocate(count * sizeof(Slot), alignof(Slot)));
  std::uninitialized_value_construct_n(slots, count);
  return new (memory_.allocate(sizeof(Slots), alignof(Slots))) Slots{slots, count - 1};
}

void VersionedMap::insert_in_slots(Node* node, std::uint64_t key_hash) {
  const auto place = [](const Slots& table, Node* placed, std::uint64_t placed_hash) {
    std::size_t at = placed_hash;
    while (table.slots[at & table.mask].node.load(std::memory_order_relaxed) != nullptr) ++at;
    table.slots[at & table.mask].key_hash = placed_hash;
    table.slots[at & table.mask].node.store(placed, std::memory_order_release);
  };
  const Slots* table = slots_.load(std::memory_order_relaxed);
  if (2 * size_ > table->mask) {
    const Slots* larger = new_slots(4 * (table->mask + 1));
    for (const Slot& slot : std::span(table->slots, table->mask + 1)) {
      if (Node* moved = slot.node.load(std::memory_order_relaxed))
        place(*larger, moved, slot.key_hash);
    }
    table = larger;
    slots_.store(larger, std::memory_order_release);
  }
  place(*table, node, key_hash);
  ++size_;
}

}  // namespace wakedb::detail
