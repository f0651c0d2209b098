#pragma once

#include <wakedb/error.h>

#include <cstdint>
#include <string>
#include <string_view>

#include "os/control.h"

// How a pack is laid out. docs/format.md describes it in full.
//
//     FileHeader | PackHeader | blocks | index of frame blocks | index of run blocks | ShortSpans
//
// Each block is one zstd frame. A frame block holds frames of the log with their rows' images cut
// out. A run block holds those images, with the versions of each row side by side (row_run.h).
namespace wakedb::detail {

/// What a pack holds, as far as it decides whether to write the pack again.
struct PackSummary {
  Place start = 0;
  Place end = 0;
  /// If it has no record, these are those of the next record and of the one before.
  Revision first_revision = 0;
  Revision last_revision = 0;
  /// Its frames and changes, which is what writing it again costs.
  std::uint64_t items = 0;
  /// The size of its runs, before compression.
  std::uint64_t run_bytes = 0;
  /// It holds nothing that a trim to here removes.
  Revision floor = 0;
  /// The revision at which it first has a reconciler's record of a key.
  Revision first_noted_revision = UINT64_MAX;
};

struct PackHeader {
  /// Of all that follows the blocks, seeded with the hash of the rest of this header.
  std::uint64_t checksum = 0;
  PackSummary summary;
  std::uint64_t frame_blocks = 0;
  std::uint64_t run_blocks = 0;
  std::uint64_t short_spans = 0;
};

struct PackBlock {
  std::uint64_t offset = 0;
  /// Of the bytes as they are stored.
  std::uint64_t hash = 0;
  std::uint32_t stored_bytes = 0;
  std::uint32_t bytes = 0;
  /// The place of its first frame, or the number of its first run.
  std::uint64_t first = 0;
  /// For frames, the last revision so far. For runs, the first block of their *section*: of those
  /// that were written together, which are all that the frames of that time use.
  std::uint64_t mark = 0;
  /// 1 if it is compressed with the content of that first block as its dictionary.
  std::uint64_t has_dictionary = 0;
};

/// The revisions between which a pack has short-lived changes to a table.
struct ShortSpan {
  std::uint64_t table = 0;
  Revision first = 0;
  Revision last = 0;
};

/// Where a change's before image is. Its after image is the next in that run.
struct RunPlace {
  static constexpr std::uint32_t none = UINT32_MAX;

  std::uint32_t run = none;
  std::uint32_t offset = 0;
};

static_assert(sizeof(PackHeader) == 96 && sizeof(PackBlock) == 48 && sizeof(ShortSpan) == 24 &&
              sizeof(RunPlace) == 8);

/// The size that a pack's runs may have before they are written out. It bounds the memory of a
/// writer, and of a reader that goes through the pack.
inline constexpr std::uint64_t pack_section_bytes = std::uint64_t{32} << 20;

std::uint64_t checksum_of(const PackHeader& header, std::string_view index);

/// Seven bits a byte, lowest first.
inline void append_number(std::string& out, std::uint64_t number) {
  for (; number >= 0x80; number >>= 7U) out.push_back(static_cast<char>(number | 0x80U));
  out.push_back(static_cast<char>(number));
}

/// Bytes of a pack passed their checksum, and yet make no sense.
struct BadPackBytes {};

/// Reads the content of a block, and throws BadPackBytes rather than leave it.
class PackBytes {
 public:
  explicit PackBytes(std::string_view bytes = {}) : rest_(bytes) {}

  static void require(bool holds) {
    if (!holds) throw BadPackBytes();
  }

  std::string_view rest() const { return rest_; }

  std::uint64_t number() {
    std::uint64_t value = 0;
    for (unsigned shift = 0;; shift += 7) {
      require(!rest_.empty() && shift < 64);
      const auto byte = static_cast<std::uint8_t>(rest_.front());
      rest_.remove_prefix(1);
      value |= std::uint64_t{byte & 0x7fU} << shift;
      if (byte < 0x80) return value;
    }
  }

  std::string_view take(std::uint64_t bytes) {
    require(bytes <= rest_.size());
    const std::string_view taken(rest_.data(), bytes);
    rest_.remove_prefix(bytes);
    return taken;
  }

  /// Bytes that follow their length.
  std::string_view counted() { return take(number()); }

 private:
  std::string_view rest_;
};

inline void append_counted(std::string& out, std::string_view bytes) {
  append_number(out, bytes.size());
  out += bytes;
}

}  // namespace wakedb::detail
