#include "store/key_order.h"

#include <algorithm>
#include <bit>
#include <vector>

#include "os/bytes.h"

namespace wakedb::detail {
namespace {

/// A node with the start of its key, which spares most comparisons a visit to the node.
struct Sortable {
  explicit Sortable(MapNode* sorted) : node(sorted) {
    const auto words = from_bytes<std::array<std::uint64_t, 2>>(node->key());
    first = __builtin_bswap64(words[0]);
    second = __builtin_bswap64(words[1]);
  }

  bool operator<(const Sortable& other) const {
    if (first != other.first) return first < other.first;
    if (second != other.second) return second < other.second;
    return compare_keys(node->key(), other.node->key()) < 0;
  }

  std::uint64_t first;
  std::uint64_t second;
  MapNode* node;
};

bool comes_before(const MapNode* node, std::string_view key) {
  return node != nullptr && compare_keys(node->key(), key) < 0;
}

}  // namespace

std::size_t KeyOrder::height_for(std::uint64_t coins) {
  // One node in four reaches each next level.
  coins |= std::uint64_t{1} << (2 * (MapNode::max_height - 1));
  return 1 + static_cast<std::size_t>(std::countr_zero(coins)) / 2;
}

void KeyOrder::take_in(const std::atomic<MapNode*>& last_added) {
  if (last_added.load() == last_joined_.load()) return;
  const std::lock_guard guard(joining_mutex_);
  MapNode* const last = last_added.load();
  const MapNode* const joined = last_joined_.load();
  std::vector<Sortable> joining;
  for (MapNode* node = last; node != joined; node = node->added_before()) {
    joining.emplace_back(node);
  }
  std::sort(joining.begin(), joining.end());

  constexpr std::size_t lookahead = 8;
  Path path = path_from_start();
  for (std::size_t at = 0; at < joining.size(); ++at) {
    if (at + lookahead < joining.size()) __builtin_prefetch(joining[at + lookahead].node);
    insert(joining[at].node, path);
  }
  last_joined_ = last;
}

const MapNode* KeyOrder::first_at_or_after(std::string_view key) const {
  Path path = path_from_start();
  return descend(key, path, path.size());
}

const MapNode* KeyOrder::last_before(std::string_view key) const {
  Path path = path_from_start();
  descend(key, path, path.size());
  return path[0] != start_ ? path[0] : nullptr;
}

KeyOrder::Path KeyOrder::path_from_start() const {
  Path path;
  path.fill(start_);
  return path;
}

MapNode* KeyOrder::descend(std::string_view key, Path& path, std::size_t levels) {
  MapNode* node = path[levels - 1];
  MapNode* next = nullptr;
  for (std::size_t level = levels; level-- > 0;) {
    while (comes_before(next = node->link(level).load(std::memory_order_acquire), key)) node = next;
    path[level] = node;
  }
  return next;
}

void KeyOrder::insert(MapNode* node, Path& path) {
  // A level that has no node to pass has none above it either.
  std::size_t stale = 0;
  while (stale < path.size() && comes_before(path[stale]->link(stale).load(), node->key())) ++stale;
  if (stale > 0) descend(node->key(), path, stale);

  // From the bottom up, so that whoever reaches it on one level can go on below.
  for (std::size_t level = 0; level < node->height_; ++level) {
    MapNode::Link& before = path[level]->link(level);
    node->link(level).store(before.load(std::memory_order_relaxed), std::memory_order_relaxed);
    before.store(node, std::memory_order_release);
    path[level] = node;
  }
}

}  // namespace wakedb::detail
