#include "log/block_cache.h"

namespace wakedb::detail {

InflatedBlock BlockCache::find(std::uint64_t key) {
  const std::lock_guard guard(mutex_);
  const auto found = by_key_.find(key);
  if (found == by_key_.end()) return {};
  blocks_.splice(blocks_.begin(), blocks_, found->second);
  return found->second->second;
}

void BlockCache::add(std::uint64_t key, const InflatedBlock& block) {
  // A past scan goes back and forth between a transaction's block and those of its rows. However
  // large that transaction is, it must not be inflated again for each row.
  constexpr std::size_t least_blocks = 8;
  const std::lock_guard guard(mutex_);
  if (by_key_.contains(key)) return;
  blocks_.emplace_front(key, block);
  by_key_.emplace(key, blocks_.begin());
  bytes_ += block.size;
  while (bytes_ > capacity_bytes && blocks_.size() > least_blocks) {
    bytes_ -= blocks_.back().second.size;
    by_key_.erase(blocks_.back().first);
    blocks_.pop_back();
  }
}

}  // namespace wakedb::detail
