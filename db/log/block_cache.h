#pragma once

#include <cstdint>
#include <list>
#include <memory>
#include <mutex>
#include <string_view>
#include <unordered_map>
#include <utility>

namespace wakedb::detail {

/// A block of a pack, inflated.
struct InflatedBlock {
  std::string_view bytes() const { return {data.get(), size}; }

  std::shared_ptr<char[]> data;
  std::size_t size = 0;
};

/// The blocks that were used last, up to a size. Any thread may call it.
class BlockCache {
 public:
  static constexpr std::uint64_t capacity_bytes = std::uint64_t{32} << 20;

  /// It has no data if the block is not there.
  InflatedBlock find(std::uint64_t key);
  void add(std::uint64_t key, const InflatedBlock& block);

 private:
  using Blocks = std::list<std::pair<std::uint64_t, InflatedBlock>>;

  std::mutex mutex_;
  /// The last to be used comes first.
  Blocks blocks_;
  std::unordered_map<std::uint64_t, Blocks::iterator> by_key_;
  std::uint64_t bytes_ = 0;
};

}  // namespace wakedb::detail
