#include "log/pack_reader.h"

#include <fmt/format.h>
#include <wakedb/limits.h>

#include <algorithm>

#include "os/prefetch.h"

namespace wakedb::detail {
namespace {

RunPlace run_place_in(std::string_view places, std::uint64_t ordinal) {
  PackBytes::require(ordinal < places.size() / sizeof(RunPlace));
  return from_bytes<RunPlace>({places.data() + ordinal * sizeof(RunPlace), sizeof(RunPlace)});
}

/// Those of the body of a frame that has a record.
std::string_view run_places_in(std::string_view frame) {
  PackBytes body(frame);
  body.counted();
  body.take(sizeof(std::uint64_t));
  body.number();
  return body.counted();
}

}  // namespace

template <typename Read>
decltype(auto) PackReader::guarded(const Read& read) {
  try {
    return read();
  } catch (const BadPackBytes&) {
    block_number_ = SIZE_MAX;
    pack_->report_damage(
        fmt::format("what it holds for byte {} of the whole log cannot be read", place_));
  }
}

void PackReader::seek(Place place) {
  guarded([&] {
    if (is_spent_ && block_number_ != SIZE_MAX && place == next_place()) return advance();
    const std::size_t number = block_of(place);
    if (number != block_number_ || place < place_) enter_block(number);
    is_spent_ = false;
    while (place_ < place && !is_at_last()) advance();
  });
}

void PackReader::seek_revision(Revision revision) {
  guarded([&] {
    enter_block(pack_->frame_blocks().count_while(
        [&](const PackBlock& block) { return block.mark < revision; }));
    while (!has_record_ || revision_ < revision) advance();
  });
}

Frame PackReader::read(std::optional<std::uint32_t> only) {
  return guarded([&] { return build_frame(only); });
}

Frame PackReader::next() {
  if (is_spent_) guarded([this] { advance(); });
  guarded([this] { prefetch_next_frame(); });
  Frame frame = read();
  is_spent_ = true;
  return frame;
}

std::optional<PastVersion> PackReader::version_before(std::uint32_t ordinal, Revision revision) {
  return guarded([&]() -> std::optional<PastVersion> {
    const std::string_view places = run_places_in(body_);
    if (ordinal >= places.size() / sizeof(RunPlace)) return std::nullopt;
    const RunPlace place = run_place_in(places, ordinal);
    if (place.run == RunPlace::none) return std::nullopt;
    return version_in_run(run(place.run), revision);
  });
}

Place PackReader::place_after_damage(Place place) const {
  // If only the block of one of its rows is damaged, the next frame need not be.
  if (block_number_ != SIZE_MAX && !is_at_last()) return std::max(place, place_) + 1;
  const std::size_t next = block_of(place) + 1;
  const BlockIndex& blocks = pack_->frame_blocks();
  return std::max(place + 1, next < blocks.size() ? blocks[next].first : pack_->summary().end);
}

std::size_t PackReader::block_of(Place place) const {
  const std::size_t begun = pack_->frame_blocks().count_while(
      [&](const PackBlock& block) { return block.first <= place; });
  return std::max<std::size_t>(begun, 1) - 1;
}

void PackReader::enter_block(std::size_t number) {
  PackBytes::require(number < pack_->frame_blocks().size());
  const PackBlock block = pack_->frame_blocks()[number];
  if (std::exchange(block_number_, SIZE_MAX) != number) block_ = pack_->inflate(block);
  block_number_ = number;
  later_entries_ = PackBytes(block_.bytes());
  place_ = block.first;
  revision_ = 0;
  read_entry();
}

void PackReader::read_entry() {
  place_ += later_entries_.number();
  const std::uint64_t step = later_entries_.number();
  has_record_ = step != 0;
  if (has_record_) revision_ += step - 1;
  body_ = later_entries_.counted();
  is_spent_ = false;
}

void PackReader::advance() {
  PackBytes::require(block_number_ != SIZE_MAX);
  if (later_entries_.rest().empty()) {
    enter_block(block_number_ + 1);
  } else {
    read_entry();
  }
}

bool PackReader::is_at_last() const {
  return later_entries_.rest().empty() && block_number_ + 1 == pack_->frame_blocks().size();
}

Place PackReader::next_place() const {
  if (is_at_last()) return pack_->summary().end;
  if (later_entries_.rest().empty()) return pack_->frame_blocks()[block_number_ + 1].first;
  return place_ + PackBytes(later_entries_).number();
}

Frame PackReader::build_frame(std::optional<std::uint32_t> only) {
  Frame frame;
  frame.place = place_;
  frame.end = next_place();
  PackBytes::require(frame.place < frame.end && frame.end <= pack_->summary().end);
  PackBytes body(body_);
  const std::string_view bookkeeping = body.counted();
  std::uint64_t record_bytes = 0;
  if (has_record_) {
    frame.header.record_hash = from_bytes<std::uint64_t>(body.take(sizeof(std::uint64_t)));
    record_bytes = body.number();
    PackBytes::require(record_bytes > 0 && record_bytes <= 2 * limits::transaction_bytes);
  }
  const std::span<char> bytes = allocate(padded(record_bytes) + bookkeeping.size());
  if (has_record_) build_record(body, bytes.first(record_bytes), only);
  char* const after_record = bytes.data() + padded(record_bytes);
  frame.record = {bytes.data(), record_bytes};
  frame.bookkeeping = {after_record, bookkeeping.copy(after_record, bookkeeping.size())};
  frame.kind = frame.header.kind = bytes.empty() ? FrameKind::seal : FrameKind::commit;
  frame.header.synced = frame.end;
  frame.storage = storage_;
  return frame;
}

void PackReader::build_record(PackBytes body, std::span<char> record,
                              std::optional<std::uint32_t> only) {
  const std::string_view places = body.counted();
  const auto take = [&](std::size_t bytes) {
    PackBytes::require(bytes <= record.size());
    return std::exchange(record, record.subspan(bytes)).first(bytes);
  };
  std::uint64_t which = 0;
  std::uint64_t ordinal = UINT64_MAX;
  std::string_view images;
  RunImage before;
  while (true) {
    const std::string_view piece = body.counted();
    piece.copy(take(piece.size()).data(), piece.size());
    if (body.rest().empty()) break;
    const std::uint64_t step = body.number();
    which += step % 2 == 0 ? step / 2 : ~(step / 2);
    if (only && which / 2 != *only) {
      // The piece ends with the length of the image, as that is how a FlatBuffer stores bytes.
      PackBytes::require(piece.size() >= sizeof(std::uint32_t));
      take(from_bytes<std::uint32_t>(piece.substr(piece.size() - sizeof(std::uint32_t))));
      continue;
    }
    if (std::exchange(ordinal, which / 2) != which / 2) {
      const RunPlace place = run_place_in(places, ordinal);
      if (!only && ordinal > 0) prefetch_images(run_place_in(places, ordinal - 1));
      images = run(place.run);
      before = RunImage::at(images, place.offset);
    }
    const RunImage image = which % 2 == 0 ? before : before.next(images);
    image.copy_to(take(image.size));
  }
  PackBytes::require(record.empty());
}

// A run block is the offset of each of its runs and of its end, 4 bytes each, and then the runs.
std::string_view PackReader::find_run(std::uint32_t number) {
  const BlockIndex& blocks = pack_->run_blocks();
  const std::size_t begun =
      blocks.count_while([&](const PackBlock& block) { return block.first <= number; });
  PackBytes::require(begun > 0);
  const PackBlock block = blocks[begun - 1];
  PackBytes::require(block.mark < begun);
  if (std::exchange(section_, block.mark) != block.mark) {
    section_blocks_.clear();
    known_runs_.clear();
  }
  const std::size_t slot = begun - 1 - block.mark;
  if (slot >= section_blocks_.size()) section_blocks_.resize(slot + 1);
  InflatedBlock& inflated = section_blocks_[slot];
  if (!inflated.data) {
    InflatedBlock& first = section_blocks_[0];
    if (block.has_dictionary != 0 && !first.data) first = pack_->inflate(blocks[block.mark]);
    inflated = pack_->inflate(block, block.has_dictionary != 0 ? first.bytes() : "");
  }

  PackBytes offsets(inflated.bytes());
  offsets.take((number - block.first) * sizeof(std::uint32_t));
  const auto [from, to] = from_bytes<std::array<std::uint32_t, 2>>(offsets.take(8));
  PackBytes::require(from <= to && to <= inflated.size);
  return inflated.bytes().substr(from, to - from);
}

std::string_view PackReader::run(std::uint32_t number) {
  // A reader that finds only a few would spend more on the table than it saves.
  if (++runs_found_ < known_run_slots / 16) return find_run(number);
  if (const std::string_view known = known_run(number); !known.empty()) return known;
  const std::string_view found = find_run(number);
  known_runs_.resize(known_run_slots);
  known_runs_[number % known_run_slots] = {found.data(), static_cast<std::uint32_t>(found.size()),
                                           number};
  return found;
}

std::string_view PackReader::known_run(std::uint32_t number) const {
  if (known_runs_.empty()) return {};
  const KnownRun& known = known_runs_[number % known_run_slots];
  return known.number == number ? std::string_view(known.data, known.size) : std::string_view();
}

// Neighbouring changes are to rows that lie far apart, so each would wait for memory twice.
void PackReader::prefetch_images(RunPlace place) const {
  constexpr std::size_t usual_change_bytes = 96;
  constexpr std::size_t most_base_bytes = 1024;
  const std::string_view images = known_run(place.run);
  if (place.offset >= images.size()) return;
  prefetch(images.substr(place.offset, usual_change_bytes));
  prefetch(images.substr(0, most_base_bytes));
}

void PackReader::prefetch_next_frame() const {
  if (later_entries_.rest().empty()) return;
  PackBytes entry = later_entries_;
  entry.number();
  if (entry.number() == 0) return;
  const std::string_view places = run_places_in(entry.counted());
  // A record is built from its last change to its first.
  if (const std::size_t count = places.size() / sizeof(RunPlace); count > 0) {
    prefetch_images(run_place_in(places, count - 1));
  }
}

std::span<char> PackReader::allocate(std::size_t bytes) {
  // One frame that is kept should not keep much else, so this starts small.
  constexpr std::size_t most_shared_bytes = std::size_t{32} << 10;
  if (!storage_ || padded(bytes) > storage_bytes_ - storage_used_) {
    storage_bytes_ = std::max(padded(bytes) + 8, std::min(2 * storage_bytes_, most_shared_bytes));
    storage_ = std::make_shared_for_overwrite<std::uint64_t[]>(storage_bytes_ / 8);
    storage_used_ = 0;
  }
  char* const start = reinterpret_cast<char*>(storage_.get()) + storage_used_;
  storage_used_ += padded(bytes);
  return {start, bytes};
}

}  // namespace wakedb::detail
