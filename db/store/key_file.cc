#include "store/key_file.h"

#include <fmt/format.h>

#include <algorithm>

#include "os/prefetch.h"

namespace wakedb::detail {
namespace {

constexpr std::string_view key_file_suffix = ".keys";

}  // namespace

std::vector<std::shared_ptr<const Segment>> segments_between(Segments& log, Place begin,
                                                             Place end) {
  std::vector<std::shared_ptr<const Segment>> segments;
  for (Place place = begin; place < end; place = segments.back()->end) {
    segments.push_back(log.containing(place));
    if (segments.back()->pack || segments.back()->condensed) {
      throw Error(ErrorCode::damaged,
                  "a part of the log was rewritten before it reached the tables' file");
    }
  }
  return segments;
}

std::string KeyFile::path_of(const Segments& log, Place end) {
  return log.path_of(end, key_file_suffix);
}

std::vector<Place> KeyFile::list(const Segments& log) { return log.list(key_file_suffix); }

KeyFile::KeyFile(Segments& log, Place end) : path_(path_of(log, end)), control_(log.control()) {
  const auto require = [this](bool is_sound) {
    if (!is_sound) throw Error(ErrorCode::damaged, path_ + " is missing or damaged");
  };
  const auto file = log.location().files.open(path_, FileSystem::Access::read);
  const std::uint64_t size = file ? file->size() : 0;
  require(size >= sizeof(FileHeader) + sizeof header_);
  content_ = map_log_file(*file, size, path_);
  const std::string_view content(content_.get(), size);
  FileHeader::read(content, FileKind::keys, path_, log.location().database_id);
  header_ = from_bytes<KeyFileHeader>(content.substr(sizeof(FileHeader)));
  require(header_.end == end && header_.begin < end && header_.blocks < size / sizeof(KeyFence) &&
          header_.filter_lines < size / sizeof(KeyFilter::Line));

  const std::uint64_t fence_bytes = header_.blocks * sizeof(KeyFence);
  const std::uint64_t filter_bytes = header_.filter_lines * sizeof(KeyFilter::Line);
  require(fence_bytes + filter_bytes < size);
  const std::uint64_t blocks_end = size - filter_bytes - fence_bytes;
  fences_.resize(header_.blocks + 1, {.offset = blocks_end});
  filter_ = KeyFilter(header_.filter_lines);
  auto* const fences = reinterpret_cast<char*>(fences_.data());
  auto* const filter = reinterpret_cast<char*>(filter_.lines().data());
  content.copy(fences, fence_bytes, blocks_end);
  content.copy(filter, filter_bytes, blocks_end + fence_bytes);
  require(header_.checksum == checksum_of(header_, {fences, fence_bytes}, {filter, filter_bytes}));

  segments_ = segments_between(log, header_.begin, end);
  for (const auto& segment : segments_) segment_ends_.push_back(segment->end);
}

// Every frame changes the head.
Head KeyFile::head() const { return from_bytes<Head>(find(Head::key).value().entry.data); }

std::optional<Version> KeyFile::find(std::string_view key) const {
  const Cursor cursor(*this, key, Direction::forward);
  if (!cursor.valid() || cursor.record().key() != key) return std::nullopt;
  expect(cursor.record());
  return version_of(cursor.record());
}

Version KeyFile::version_of(const FiledKey& record) const {
  const FiledKey::Details details = record.details();
  const std::string_view data = data_of(record);
  if (record.is(FiledKey::in_log) && static_cast<std::uint32_t>(hash(data)) != details.data_hash) {
    const auto place = from_bytes<Place>(record.tail());
    const Segment& segment = segment_at(place);
    throw Error(ErrorCode::damaged,
                fmt::format("the log is damaged: the data at byte {} of {} fails its checksum{}",
                            place - segment.start, segment.path, after_damaged_log));
  }
  return {.stamp = end(),
          .entry = {data, details.created, details.modified, details.ordinal},
          .erased = record.is(FiledKey::erased)};
}

void KeyFile::expect(const FiledKey& record) const { prefetch(data_of(record)); }

std::string_view KeyFile::data_of(const FiledKey& record) const {
  if (!record.is(FiledKey::in_log)) return record.tail();
  const auto place = from_bytes<Place>(record.tail());
  return segment_at(place).bytes(place, place + record.data_bytes());
}

const Segment& KeyFile::segment_at(Place place) const {
  const auto index = std::ranges::upper_bound(segment_ends_, place) - segment_ends_.begin();
  return *segments_.at(static_cast<std::size_t>(index));
}

std::string_view KeyFile::unchecked_block(std::size_t block) const {
  return {content_.get() + fences_[block].offset, content_.get() + fences_[block + 1].offset};
}

std::string_view KeyFile::checked_block(std::size_t block) const {
  const std::string_view bytes = unchecked_block(block);
  prefetch(bytes);
  if (hash(bytes) == fences_[block].hash) return bytes;
  control_->filed = 0;
  throw Error(
      ErrorCode::damaged,
      path_ + " is damaged. It only speeds up reading the log, and is no longer used: try again");
}

bool KeyFile::is_whole() const {
  for (std::size_t block = 0; block < header_.blocks; ++block) {
    if (hash(unchecked_block(block)) != fences_[block].hash) return false;
  }
  return true;
}

std::size_t KeyFile::block_for(std::string_view key) const {
  const std::uint64_t prefix = prefix_of(key);
  const auto starts_by_key = [&](const KeyFence& fence) {
    if (fence.prefix != prefix) return fence.prefix < prefix;
    const FiledKey first(checked_block(static_cast<std::size_t>(&fence - fences_.data())).data());
    return compare_keys(first.key(), key) <= 0;
  };
  const auto second = std::next(fences_.begin());
  return static_cast<std::size_t>(
      std::partition_point(second, std::prev(fences_.end()), starts_by_key) - second);
}

KeyFile::Cursor::Cursor(const KeyFile& file, std::string_view bound, Direction direction)
    : file_(&file) {
  enter(file.block_for(bound));
  while (at_ != bytes_.end() && compare_keys(record().key(), bound) < 0) {
    at_ = record().bytes().end();
  }
  if (direction == Direction::backward) {
    step(direction);
  } else if (at_ == bytes_.end()) {
    enter(block_ + 1);
  }
}

void KeyFile::Cursor::step(Direction direction) {
  if (direction == Direction::forward) {
    at_ = record().bytes().end();
    if (at_ == bytes_.end()) enter(block_ + 1);
    return;
  }
  const char* passed = at_;
  if (passed == bytes_.begin()) {
    enter(block_ - 1);
    if (!valid()) return;
    passed = bytes_.end();
  }
  at_ = bytes_.begin();
  while (record().bytes().end() != passed) at_ = record().bytes().end();
}

// A number that is out of range on either side ends the walk.
void KeyFile::Cursor::enter(std::size_t block) {
  bytes_ = block < file_->header_.blocks ? file_->checked_block(block) : std::string_view();
  block_ = block;
  at_ = bytes_.data();
}

KeyFiles open_key_files(Segments& log, Place folded, Place filed, const KeyFiles& known) {
  KeyFiles files;
  for (Place end = filed; end > folded; end = files.back()->begin()) {
    const auto same = std::ranges::find(known, end, &KeyFile::end);
    files.push_back(same != known.end() ? *same : std::make_shared<const KeyFile>(log, end));
  }
  return files;
}

}  // namespace wakedb::detail
