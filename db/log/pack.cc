#include "log/pack.h"

#include <fmt/format.h>
#include <wakedb/limits.h>
#include <zstd.h>

#include <new>

#include "log/segment.h"
#include "os/hash.h"

namespace wakedb::detail {

std::uint64_t checksum_of(const PackHeader& header, std::string_view index) {
  return hash(index, hash(bytes_of(header).substr(sizeof header.checksum)));
}

Pack::Pack(std::string path, Mapping content, std::uint64_t bytes,
           std::shared_ptr<BlockCache> cache)
    : path_(std::move(path)),
      mapping_(std::move(content)),
      content_(mapping_.get(), bytes),
      cache_(std::move(cache)) {
  const auto header = from_bytes<PackHeader>(content_.substr(sizeof(FileHeader)));
  const std::uint64_t frame_bytes = header.frame_blocks * sizeof(PackBlock);
  const std::uint64_t run_bytes = header.run_blocks * sizeof(PackBlock);
  const std::uint64_t index_bytes =
      frame_bytes + run_bytes + header.short_spans * sizeof(ShortSpan);
  const bool fits =
      std::max({header.frame_blocks, header.run_blocks, header.short_spans}) < bytes &&
      sizeof(FileHeader) + sizeof header + index_bytes <= bytes;
  std::string_view index = fits ? content_.substr(bytes - index_bytes) : std::string_view();
  if (!fits || header.checksum != checksum_of(header, index) || header.frame_blocks == 0 ||
      header.summary.end <= header.summary.start) {
    report_damage("its list of contents fails its checksum");
  }
  checksum_ = header.checksum;
  summary_ = header.summary;
  frame_blocks_ = BlockIndex(index.substr(0, frame_bytes));
  run_blocks_ = BlockIndex(index.substr(frame_bytes, run_bytes));
  for (index.remove_prefix(frame_bytes + run_bytes); !index.empty();
       index.remove_prefix(sizeof(ShortSpan))) {
    short_spans_.push_back(from_bytes<ShortSpan>(index));
  }
}

InflatedBlock Pack::inflate(const PackBlock& block, std::string_view dictionary) const {
  const std::uint64_t key = checksum_ + block.offset;
  if (InflatedBlock known = cache_ ? cache_->find(key) : InflatedBlock(); known.data) return known;
  const std::string_view stored = checked_bytes(block);
  const auto refuse = [&] {
    report_damage(fmt::format("the data at byte {} cannot be decompressed", block.offset));
  };
  if (block.bytes > 2 * limits::transaction_bytes ||
      ZSTD_getFrameContentSize(stored.data(), stored.size()) != block.bytes) {
    refuse();
  }
  InflatedBlock inflated{std::make_shared_for_overwrite<char[]>(block.bytes), block.bytes};
  const std::unique_ptr<ZSTD_DCtx, std::size_t (*)(ZSTD_DCtx*)> context(ZSTD_createDCtx(),
                                                                        ZSTD_freeDCtx);
  if (!context) throw std::bad_alloc();
  if (ZSTD_decompress_usingDict(context.get(), inflated.data.get(), block.bytes, stored.data(),
                                stored.size(), dictionary.data(),
                                dictionary.size()) != block.bytes) {
    refuse();
  }
  if (cache_) cache_->add(key, inflated);
  return inflated;
}

void Pack::check_blocks() const {
  for (const BlockIndex& index : {frame_blocks_, run_blocks_}) {
    for (std::size_t number = 0; number < index.size(); ++number) checked_bytes(index[number]);
  }
}

std::string_view Pack::checked_bytes(const PackBlock& block) const {
  const std::string_view stored =
      content_.substr(std::min(block.offset, content_.size()), block.stored_bytes);
  if (hash(stored) != block.hash) {
    report_damage(fmt::format("the data at byte {} fails its checksum", block.offset));
  }
  return stored;
}

void Pack::report_damage(std::string_view fault) const {
  throw Error(ErrorCode::damaged,
              fmt::format("the log is damaged in {}: {}{}", path_, fault, after_damaged_log));
}

}  // namespace wakedb::detail
