#include "log/frame.h"

#include <array>
#include <cstring>

#include "os/bytes.h"

namespace wakedb::detail {
namespace {

std::uint64_t checksum_of(const FrameHeader& header, const Segment& segment, Place place) {
  return hash(bytes_of(header).substr(sizeof header.checksum), segment.database_id ^ place);
}

std::uint32_t short_hash(std::string_view bytes) { return static_cast<std::uint32_t>(hash(bytes)); }

std::string_view padding_for(std::string_view bytes) {
  return {"\0\0\0\0\0\0\0", padded(bytes.size()) - bytes.size()};
}

/// The bytes must be a part of a frame in a segment.
bool is_followed_by_padding(std::string_view bytes) {
  const std::string_view padding = padding_for(bytes);
  return std::string_view(bytes.data() + bytes.size(), padding.size()) == padding;
}

}  // namespace

bool Frame::intact() const {
  // A pack's blocks have checksums of their own.
  if (storage) return true;
  return hash(record) == header.record_hash && short_hash(bookkeeping) == header.bookkeeping_hash &&
         is_followed_by_padding(record) && is_followed_by_padding(bookkeeping);
}

std::optional<Frame> frame_at(const Segment& segment, Place place) {
  Frame frame;
  const Place record = place + sizeof frame.header;
  if (segment.pack || record > segment.end) return std::nullopt;
  std::memcpy(&frame.header, segment.bytes(place, record).data(), sizeof frame.header);
  const FrameHeader& header = frame.header;
  if (header.kind < FrameKind::commit || header.kind > FrameKind::close ||
      header.checksum != checksum_of(header, segment, place)) {
    return std::nullopt;
  }
  const Place bookkeeping = record + padded(header.record_bytes);
  const Place end = bookkeeping + padded(header.bookkeeping_bytes);
  if (end > segment.end) return std::nullopt;

  frame.kind = header.kind;
  frame.record = segment.bytes(record, record + header.record_bytes);
  frame.bookkeeping = segment.bytes(bookkeeping, bookkeeping + header.bookkeeping_bytes);
  frame.place = place;
  frame.end = header.kind == FrameKind::seal ? segment.end : end;
  return frame;
}

void write_frame(File& file, const Segment& segment, Place place, const Payload& payload,
                 Place synced) {
  FrameHeader header{.synced = synced,
                     .record_hash = hash(payload.record),
                     .bookkeeping_hash = short_hash(payload.bookkeeping),
                     .kind = payload.kind,
                     .record_bytes = static_cast<std::uint32_t>(payload.record.size()),
                     .bookkeeping_bytes = static_cast<std::uint32_t>(payload.bookkeeping.size())};
  header.checksum = checksum_of(header, segment, place);
  const std::array parts = {bytes_of(header), payload.record, padding_for(payload.record),
                            payload.bookkeeping, padding_for(payload.bookkeeping)};
  file.write(place - segment.start, parts);
}

}  // namespace wakedb::detail
