#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "log/block_cache.h"
#include "log/pack_format.h"
#include "os/bytes.h"
#include "os/file_system.h"

namespace wakedb::detail {

/// One of a pack's two lists of blocks, read in place.
class BlockIndex {
 public:
  explicit BlockIndex(std::string_view bytes = {}) : bytes_(bytes) {}

  std::size_t size() const { return bytes_.size() / sizeof(PackBlock); }
  PackBlock operator[](std::size_t number) const {
    return from_bytes<PackBlock>({bytes_.data() + number * sizeof(PackBlock), sizeof(PackBlock)});
  }

  /// How many blocks at the start pass `test`. No later one may.
  template <typename Test>
  std::size_t count_while(const Test& test) const {
    std::size_t low = 0;
    for (std::size_t high = size(); low < high;) {
      const std::size_t middle = (low + high) / 2;
      if (test((*this)[middle])) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    return low;
  }

 private:
  std::string_view bytes_;
};

/// A compressed file of the log, which stands for a run of segments and keeps their places. It
/// never changes, though another may take its name. Any thread may call it.
class Pack {
 public:
  /// `content` is the whole file, and its FileHeader has been checked. `cache` may be null.
  /// Throws ErrorCode::damaged.
  Pack(std::string path, Mapping content, std::uint64_t bytes, std::shared_ptr<BlockCache> cache);

  /// It covers every byte of the pack but the FileHeader.
  std::uint64_t checksum() const { return checksum_; }
  const PackSummary& summary() const { return summary_; }
  const std::vector<ShortSpan>& short_spans() const { return short_spans_; }
  const BlockIndex& frame_blocks() const { return frame_blocks_; }
  const BlockIndex& run_blocks() const { return run_blocks_; }
  std::string_view content() const { return content_; }

  /// These throw ErrorCode::damaged if a block fails its checksum.
  InflatedBlock inflate(const PackBlock& block, std::string_view dictionary = {}) const;
  void check_blocks() const;

  [[noreturn]] void report_damage(std::string_view fault) const;

 private:
  std::string_view checked_bytes(const PackBlock& block) const;

  const std::string path_;
  const Mapping mapping_;
  const std::string_view content_;
  const std::shared_ptr<BlockCache> cache_;
  std::uint64_t checksum_ = 0;
  PackSummary summary_;
  BlockIndex frame_blocks_;
  BlockIndex run_blocks_;
  std::vector<ShortSpan> short_spans_;
};

}  // namespace wakedb::detail
