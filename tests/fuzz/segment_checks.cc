#include "fuzz/segment_checks.h"

#include <cstring>

#include "fuzz/target.h"
#include "log/frame.h"
#include "log/record.h"
#include "log/recovery.h"
#include "os/bytes.h"
#include "os/file_header.h"
#include "support/files.h"

namespace wakedb::fuzz {
namespace {

using namespace detail;

constexpr std::uint64_t database_id = 0x1d1d1d1d1d1d1d1d;
constexpr std::size_t most_segments = 4;

// The whole log in one string, so that a place is an index.
struct Log {
  std::string bytes;
  std::vector<Place> ends;

  Place end_of(Place place) const { return *std::ranges::upper_bound(ends, place); }
  Place start_of(Place place) const {
    const auto end = std::ranges::upper_bound(ends, place);
    return end == ends.begin() ? 0 : *std::prev(end);
  }
  std::string_view from(Place place) const {
    return std::string_view(bytes).substr(place, end_of(place) - place);
  }
};

std::uint64_t checksum_of(const FrameHeader& header, Place place) {
  return hash(bytes_of(header).substr(8), database_id ^ place);
}

struct ModelFrame {
  FrameHeader header;
  std::string_view record;
  std::string_view bookkeeping;
  std::size_t bytes = 0;
  bool padded_with_zeros = true;
};

// Empty if it would not fit in its segment. No checksum is looked at.
std::optional<ModelFrame> cut_frame(const Log& log, Place place) {
  const std::string_view rest = log.from(place);
  ModelFrame frame{from_bytes<FrameHeader>(rest), {}, {}, sizeof(FrameHeader)};
  for (const auto& [part, size] : {std::pair(&frame.record, frame.header.record_bytes),
                                   std::pair(&frame.bookkeeping, frame.header.bookkeeping_bytes)}) {
    if (frame.bytes + padded(size) > rest.size()) return std::nullopt;
    *part = rest.substr(frame.bytes, size);
    for (frame.bytes += size; frame.bytes % 8 != 0; ++frame.bytes) {
      frame.padded_with_zeros = frame.padded_with_zeros && rest[frame.bytes] == '\0';
    }
  }
  return frame;
}

// From the back, so that a frame may lie inside another.
void fix_checksums(Log& log) {
  for (Place place = log.bytes.size() - 8; place > 0; place -= 8) {
    const bool whole = log.from(place).starts_with("WHOLE...");
    if (!whole && !log.from(place).starts_with("HEADER..")) continue;
    if (log.from(place).size() < sizeof(FrameHeader)) continue;
    auto header = from_bytes<FrameHeader>(log.from(place));
    if (const auto frame = cut_frame(log, place); frame && whole) {
      header.record_hash = hash(frame->record);
      header.bookkeeping_hash = static_cast<std::uint32_t>(hash(frame->bookkeeping));
    }
    header.checksum = checksum_of(header, place);
    log.bytes.replace(place, sizeof header, bytes_of(header));
  }
}

Log lay_out(std::string_view input) {
  constexpr std::string_view separator = "NEXTFILE";
  Log log;
  do {
    const std::string_view content = input.substr(0, input.find(separator));
    input.remove_prefix(std::min(content.size() + separator.size(), input.size()));
    const std::uint64_t size = sizeof(FileHeader) + padded(content.size()) + 8;
    log.ends.push_back(log.bytes.size() + size);
    log.bytes.append(bytes_of(FileHeader::make(FileKind::segment, database_id, size)));
    log.bytes.append(content).resize(log.ends.back());
  } while (!input.empty() && log.ends.size() < most_segments);
  fix_checksums(log);
  return log;
}

std::optional<ModelFrame> valid_header_at(const Log& log, Place place) {
  const auto frame = cut_frame(log, place);
  const bool valid = frame && frame->header.kind >= FrameKind::commit &&
                     frame->header.kind <= FrameKind::close &&
                     frame->header.checksum == checksum_of(frame->header, place);
  return valid ? frame : std::nullopt;
}

bool is_intact(const ModelFrame& frame) {
  return frame.padded_with_zeros && frame.header.record_hash == hash(frame.record) &&
         frame.header.bookkeeping_hash == static_cast<std::uint32_t>(hash(frame.bookkeeping));
}

bool is_record(std::string_view bytes) {
  flatbuffers::Verifier verifier(reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size());
  return format::VerifyRecordBuffer(verifier);
}

struct Expected {
  LogEnd log_end;
  bool damaged = false;
  /// An intact frame holds no record. No accident makes one, and recovery trusts the checksums.
  bool forged = false;
};

Expected model_recovery(const Log& log) {
  LogEnd found;
  Place place = 0;
  for (;;) {
    if (found.end == log.bytes.size()) return {found, true};
    place = std::max(found.end, log.start_of(found.end) + sizeof(FileHeader));
    const auto frame = valid_header_at(log, place);
    if (!frame || !is_intact(*frame)) break;
    if (!frame->record.empty()) {
      if (!is_record(frame->record)) return {found, true, true};
      found.revision = record_in(frame->record).revision();
    }
    found.synced = std::max(found.synced, frame->header.synced);
    found.closed_cleanly = frame->header.kind == FrameKind::close;
    found.end = frame->header.kind == FrameKind::seal ? log.end_of(place) : place + frame->bytes;
  }
  for (const Place last = log.end_of(place); place < log.bytes.size(); place += 8) {
    if (from_bytes<std::uint64_t>(log.from(place)) == 0) continue;
    if (place < log.start_of(place) + sizeof(FileHeader)) continue;
    if (place >= last) return {found, true};
    found.debris_end = place + 8;
    if (const auto frame = valid_header_at(log, place)) {
      found.synced = std::max(found.synced, frame->header.synced);
    }
  }
  return {found, found.end == 0 || found.synced > found.end};
}

// Empty if it reports damage.
std::optional<LogEnd> recover(const Log& log, Place synced) {
  static const testing::TempDirectory directory;
  Location location(directory.path(), {});
  location.database_id = database_id;
  Segments segments(location);
  if (!location.files.status(segments.directory())) {
    location.files.create_directory(segments.directory(), location.permissions);
  }
  for (const Place start : segments.list()) location.files.remove(segments.path_of(start));
  for (Place start = 0; start < log.bytes.size(); start = log.end_of(start)) {
    testing::write_file(segments.path_of(start), log.from(start));
  }
  std::optional<LogEnd> found;
  accepts({ErrorCode::damaged}, [&] { found = find_log_end(segments, 0, 0, synced); });
  return found;
}

}  // namespace

bool try_segments(std::string_view input) {
  Log log = lay_out(input);
  const auto [expected, damaged, forged] = model_recovery(log);
  if (forged) return false;
  const std::optional<LogEnd> found = recover(log, 0);
  require(found.has_value() != damaged);
  if (!found) return false;
  require(found->end == expected.end && found->revision == expected.revision);
  require(found->synced == expected.synced && found->debris_end == expected.debris_end);
  require(found->closed_cleanly == expected.closed_cleanly);
  if (found->debris_end == 0) return true;

  // What was synced is never cut; and once a torn tail is wiped, the log ends in the same place.
  require(!recover(log, found->end + 8));
  for (Place place = found->end; place < found->debris_end; ++place) {
    if (place >= log.start_of(place) + sizeof(FileHeader)) log.bytes[place] = '\0';
  }
  const std::optional<LogEnd> again = recover(log, found->end);
  require(again && again->end == found->end && again->debris_end == 0);
  return true;
}

}  // namespace wakedb::fuzz
