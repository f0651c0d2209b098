#include "archive/block.h"

#include <wakedb/error.h>
#include <zstd.h>

#include <array>
#include <istream>
#include <new>

#include "os/bytes.h"
#include "os/hash.h"

namespace wakedb::detail::archiving {
namespace {

struct BlockHeader {
  std::array<char, 8> magic = {'w', 'a', 'k', 'e', 'a', 'r', 'c', '\n'};
  std::uint64_t version = 1;
  std::uint64_t content_bytes = 0;
  std::uint64_t stored_bytes = 0;
  std::uint64_t stored_hash = 0;
  std::uint64_t checksum = 0;

  std::uint64_t expected_checksum(std::uint64_t seed) const {
    return hash(bytes_of(*this).substr(0, sizeof(BlockHeader) - sizeof checksum), seed);
  }
};

std::optional<BlockHeader> block_header_in(std::string_view block, std::uint64_t seed) {
  const auto header = from_bytes<BlockHeader>(block);
  if (block.size() < sizeof header || header.checksum != header.expected_checksum(seed)) return {};
  if (header.version != BlockHeader().version) {
    throw Error(ErrorCode::unsupported_format, "a later release of wakedb wrote this backup");
  }
  return header;
}

}  // namespace

std::string seal_block(std::string_view content, std::uint64_t seed) {
  BlockHeader header{.content_bytes = content.size()};
  std::string block(sizeof header + ZSTD_compressBound(content.size()), '\0');
  header.stored_bytes = ZSTD_compress(block.data() + sizeof header, block.size() - sizeof header,
                                      content.data(), content.size(), 1);
  // There is room for any result, so only memory can be lacking.
  if (ZSTD_isError(header.stored_bytes) != 0) throw std::bad_alloc();
  block.resize(sizeof header + header.stored_bytes);
  header.stored_hash = hash(std::string_view(block).substr(sizeof header));
  header.checksum = header.expected_checksum(seed);
  bytes_of(header).copy(block.data(), sizeof header);
  return block;
}

std::optional<std::string> open_block(std::string_view block, std::uint64_t seed) {
  const auto header = block_header_in(block, seed);
  if (!header) return {};
  const std::string_view stored = block.substr(sizeof(BlockHeader));
  if (stored.size() != header->stored_bytes || hash(stored) != header->stored_hash) return {};
  std::string content(header->content_bytes, '\0');
  const std::size_t bytes =
      ZSTD_decompress(content.data(), content.size(), stored.data(), stored.size());
  if (bytes != content.size()) return {};
  return content;
}

std::optional<std::string> read_block(std::istream& in, std::uint64_t seed) {
  std::string block(sizeof(BlockHeader), '\0');
  if (!in.read(block.data(), sizeof(BlockHeader))) return {};
  const auto header = block_header_in(block, seed);
  if (!header) return {};
  block.resize(sizeof(BlockHeader) + header->stored_bytes);
  const auto wanted = static_cast<std::streamsize>(header->stored_bytes);
  if (!in.read(block.data() + sizeof(BlockHeader), wanted)) return {};
  return open_block(block, seed);
}

void put_number(std::string& content, std::uint64_t number) { content += bytes_of(number); }

void put_bytes(std::string& content, std::string_view bytes) {
  put_number(content, bytes.size());
  content += bytes;
  content.resize(padded(content.size()));
}

std::uint64_t Fields::number() { return from_bytes<std::uint64_t>(take(sizeof(std::uint64_t))); }

std::string_view Fields::bytes() { return take(number()); }

std::string_view Fields::take(std::uint64_t count) {
  if (count > rest_.size() || padded(count) > rest_.size()) {
    throw Error(ErrorCode::damaged, "a part of the backup ends too soon");
  }
  const std::string_view taken = rest_.substr(0, count);
  rest_.remove_prefix(padded(count));
  return taken;
}

}  // namespace wakedb::detail::archiving
