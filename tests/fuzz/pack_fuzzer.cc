// Packs. The first line says what the rest is, and either way every checksum is made right, so that
// the bytes reach the decoders:
//
//   file    a pack from its PackHeader on
//   blocks  a PackSummary, and then each block before compression. A block is "NEXTPART", a byte
//           that is 'R' for runs and anything else for frames, its `first` and `mark`, and its
//           content

#include <zstd.h>

#include <cstring>
#include <vector>

#include "fuzz/target.h"
#include "log/pack_reader.h"
#include "log/pack_writer.h"
#include "support/files.h"

namespace wakedb::fuzz {
namespace {

using namespace detail;

constexpr std::size_t blocks_start = sizeof(FileHeader) + sizeof(PackHeader);
constexpr std::size_t most_frames = 200;

std::string_view take_part(std::string_view& rest) {
  constexpr std::string_view separator = "NEXTPART";
  const std::string_view part = rest.substr(0, rest.find(separator));
  rest.remove_prefix(std::min(part.size() + separator.size(), rest.size()));
  return part;
}

std::string compressed(std::string_view bytes) {
  std::string stored(ZSTD_compressBound(bytes.size()), '\0');
  stored.resize(ZSTD_compress(stored.data(), stored.size(), bytes.data(), bytes.size(), 1));
  return stored;
}

std::string file_of_blocks(std::string_view input) {
  constexpr std::size_t label_bytes = 17;
  PackHeader header{.summary = from_bytes<PackSummary>(take_part(input))};
  std::string file(blocks_start, '\0');
  std::string frame_index;
  std::string run_index;
  while (!input.empty()) {
    const std::string_view part = take_part(input);
    if (part.size() < label_bytes) continue;
    const std::string stored = compressed(part.substr(label_bytes));
    const PackBlock block{.offset = file.size(),
                          .stored_bytes = static_cast<std::uint32_t>(stored.size()),
                          .bytes = static_cast<std::uint32_t>(part.size() - label_bytes),
                          .first = from_bytes<std::uint64_t>(part.substr(1, 8)),
                          .mark = from_bytes<std::uint64_t>(part.substr(9, 8))};
    file += stored;
    (part[0] == 'R' ? run_index : frame_index) += bytes_of(block);
    ++(part[0] == 'R' ? header.run_blocks : header.frame_blocks);
  }
  file.replace(sizeof(FileHeader), sizeof header, bytes_of(header));
  return file + frame_index + run_index;
}

void mend_checksums(std::string& file) {
  if (file.size() < blocks_start) return;
  const std::string_view content = file;
  auto header = from_bytes<PackHeader>(content.substr(sizeof(FileHeader)));
  if (std::max({header.frame_blocks, header.run_blocks, header.short_spans}) > file.size()) return;
  const std::size_t blocks = header.frame_blocks + header.run_blocks;
  const std::size_t index_bytes =
      blocks * sizeof(PackBlock) + header.short_spans * sizeof(ShortSpan);
  if (index_bytes > file.size() - blocks_start) return;
  const std::size_t index = file.size() - index_bytes;
  for (std::size_t number = 0; number < blocks; ++number) {
    const std::size_t at = index + number * sizeof(PackBlock);
    auto block = from_bytes<PackBlock>(content.substr(at));
    block.hash = hash(content.substr(std::min(block.offset, file.size()), block.stored_bytes));
    std::memcpy(&file[at], &block, sizeof block);
  }
  header.checksum = checksum_of(header, content.substr(index));
  std::memcpy(&file[sizeof(FileHeader)], &header, sizeof header);
}

/// In an allocation of its exact size, so that a sanitizer sees any read past its end.
std::shared_ptr<const Pack> pack_of(const std::string& file) {
  const auto bytes = std::make_shared<std::vector<char>>(file.begin(), file.end());
  return std::make_shared<const Pack>("fuzzed", Mapping(bytes, bytes->data()), file.size(),
                                      std::make_shared<BlockCache>());
}

template <typename Action>
bool reads(const Action& action) {
  return accepts({ErrorCode::damaged}, action);
}

/// Those before any damage.
std::vector<Frame> frames_in(const std::shared_ptr<const Pack>& pack) {
  std::vector<Frame> frames;
  reads([&] {
    PackReader reader(pack);
    reader.seek(pack->summary().start);
    do {
      frames.push_back(reader.next());
      require(frames.back().place < frames.back().end && frames.back().end <= pack->summary().end);
    } while (frames.back().end < pack->summary().end && frames.size() < most_frames);
  });
  return frames;
}

/// One reader takes them all, so that each follows whatever failed before it.
void try_every_way_in(const std::shared_ptr<const Pack>& pack, const std::vector<Frame>& frames) {
  PackReader reader(pack);
  const auto read_there = [&](Revision revision) {
    const std::size_t bytes = reader.read().record.size();
    for (std::uint32_t ordinal = 0; ordinal < 3; ++ordinal) {
      require(reader.read(ordinal).record.size() == bytes);
      reader.version_before(ordinal, revision);
    }
  };
  const PackSummary& summary = pack->summary();
  for (Revision step = 0; step < 8; ++step) {
    for (const Revision revision : {summary.first_revision + step, summary.last_revision - step}) {
      reads([&] {
        reader.seek_revision(revision);
        read_there(revision - 1 - step % 3);
      });
    }
  }
  for (const Frame& frame : frames) {
    reads([&] {
      reader.seek(reader.place_after_damage(frame.place));
      reader.read();
      reader.seek(frame.place + 1);
      read_there(0);
    });
  }
}

/// Whether a writer could have been given it.
bool is_sound_record(std::string_view bytes) {
  flatbuffers::Verifier verifier(reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size());
  if (!format::VerifyRecordBuffer(verifier)) return false;
  bool is_sound = true;
  for_each_change_in(record_in(bytes), [&](const format::Change& change, Link) {
    is_sound =
        is_sound && has_image(change) == (change.before() != nullptr || change.after() != nullptr);
  });
  return is_sound;
}

bool is_sound_log(const PackSummary& summary, const std::vector<Frame>& frames) {
  Revision next = 0;
  for (std::size_t at = 0; at + 1 < frames.size(); ++at) {
    const Frame& frame = frames[at];
    if (frame.place < summary.start || frame.end != frames[at + 1].place) return false;
    if (frame.record.empty()) continue;
    if (!is_sound_record(frame.record)) return false;
    const Revision revision = record_in(frame.record).revision();
    if (revision < next || revision > UINT64_MAX / 2) return false;
    next = revision + 1;
  }
  return !frames.empty() && frames.back().place >= summary.start &&
         frames.back().kind == FrameKind::seal && frames.back().end == summary.end &&
         summary.end - frames.back().place == 8;
}

void require_same_frames(const std::shared_ptr<const Pack>& pack,
                         const std::vector<Frame>& frames) {
  PackReader reader(pack);
  for (std::size_t left = frames.size(); left > 0; --left) {
    const Frame& frame = frames[left - 1];
    reader.seek(frame.place);
    const Frame found = reader.read();
    require(found.place == frame.place && found.header.record_hash == frame.header.record_hash);
    require(found.record == frame.record && found.bookkeeping == frame.bookkeeping);
  }
}

std::shared_ptr<const Pack> packed_again(const PackSummary& summary,
                                         const std::vector<Frame>& frames) {
  static const testing::TempDirectory directory;
  const Location location(directory.path(), {});
  PackWriter writer(location, directory / "pack", summary.start, summary.first_revision);
  for (std::size_t at = 0; at + 1 < frames.size(); ++at) {
    writer.add(frames[at].place, frames[at], frames[at].header.record_hash);
  }
  writer.finish(summary.end);
  return pack_of(testing::read_file(directory / "pack"));
}

}  // namespace

bool try_input(std::string_view input) {
  const bool is_file = take_until(input, '\n') == "file";
  std::string file =
      is_file ? std::string(sizeof(FileHeader), '\0').append(input) : file_of_blocks(input);
  mend_checksums(file);
  std::shared_ptr<const Pack> pack;
  if (!reads([&] { pack = pack_of(file); })) return false;
  reads([&] { pack->check_blocks(); });

  const std::vector<Frame> frames = frames_in(pack);
  try_every_way_in(pack, frames);
  if (!is_sound_log(pack->summary(), frames)) return false;
  require_same_frames(pack, frames);
  require_same_frames(packed_again(pack->summary(), frames), frames);
  return true;
}

}  // namespace wakedb::fuzz
