#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>

#include "log/segment.h"
#include "os/bytes.h"
#include "os/hash.h"

namespace wakedb::detail {

enum class FrameKind : std::uint32_t {
  commit = 1,  ///< A record, bookkeeping, or both.
  seal = 2,    ///< The log goes on in the segment that starts at this one's end.
  close = 3,   ///< A handle closed. It shows that all before it was synced.
};

/// What a frame carries.
struct Payload {
  FrameKind kind = FrameKind::commit;
  std::string_view record = {};
  std::string_view bookkeeping = {};
};

/// On disk: this header, the record and the bookkeeping, each padded with zeros to 8 bytes.
struct FrameHeader {
  /// Of the rest of the header, seeded with the database's id and the frame's place, so that bytes
  /// which belong elsewhere never pass for a frame.
  std::uint64_t checksum = 0;
  /// How far the log was known to be synced when this was written.
  Place synced = 0;
  /// The record's checksum, which is also its link in the chain.
  std::uint64_t record_hash = 0;
  std::uint32_t bookkeeping_hash = 0;
  FrameKind kind{};
  std::uint32_t record_bytes = 0;
  std::uint32_t bookkeeping_bytes = 0;
};

static_assert(sizeof(FrameHeader) == 40 && offsetof(FrameHeader, checksum) == 0 &&
              offsetof(FrameHeader, synced) == 8 && offsetof(FrameHeader, record_hash) == 16 &&
              offsetof(FrameHeader, bookkeeping_hash) == 24 && offsetof(FrameHeader, kind) == 28 &&
              offsetof(FrameHeader, record_bytes) == 32 &&
              offsetof(FrameHeader, bookkeeping_bytes) == 36);

/// A frame that was read in place lives as long as its segment, and one from a pack as long as its
/// `storage`.
struct Frame : Payload {
  /// Whether the payload matches the header's hashes.
  bool intact() const;

  FrameHeader header = {};
  Place place = 0;
  /// Where the log goes on.
  Place end = 0;
  /// Null unless it comes from a pack.
  std::shared_ptr<const void> storage = {};
};

/// What keeps the bytes of a frame of `segment` readable.
inline std::shared_ptr<const void> keeper_of(const Frame& frame,
                                             const std::shared_ptr<const Segment>& segment) {
  return frame.storage ? frame.storage : segment;
}

constexpr std::uint64_t frame_bytes(const Payload& payload) {
  return sizeof(FrameHeader) + padded(payload.record.size()) + padded(payload.bookkeeping.size());
}

/// The frame at `place`, if a valid header is there. Its payload is not yet checked. A pack has no
/// such headers, and needs a PackReader.
std::optional<Frame> frame_at(const Segment& segment, Place place);

/// Writes a frame at `place` of the segment that `file` is open on.
void write_frame(File& file, const Segment& segment, Place place, const Payload& payload,
                 Place synced);

}  // namespace wakedb::detail
