#include "store/key_file_writer.h"

#include <algorithm>
#include <map>

#include "os/attempt.h"
#include "store/store_view.h"

namespace wakedb::detail {
namespace {

/// A get reads and checks one block.
constexpr std::size_t key_block_bytes = 768;
/// Syncing in steps keeps the disk's queue short for the commits that run beside this.
constexpr std::size_t key_file_step_bytes = std::size_t{512} << 10;

std::string unfinished_key_file(const Segments& log) {
  return log.directory() + "/keys.unfinished";
}

template <typename Item>
std::string_view bytes_of_all(std::span<Item> items) {
  static_assert(std::has_unique_object_representations_v<Item>, "padding would reach the disk");
  return {reinterpret_cast<const char*>(items.data()), items.size_bytes()};
}

class KeyFileWriter {
 public:
  KeyFileWriter(Segments& log, Place begin, Place end, std::uint64_t most_keys)
      : location_(log.location()),
        file_(location_.files.create(unfinished_key_file(log), location_.permissions)),
        header_{.begin = begin, .end = end, .filter_lines = KeyFilter::lines_for(most_keys)},
        filter_(header_.filter_lines) {
    for (auto& segment : segments_between(log, begin, end)) {
      by_address_.emplace(segment->content.get(), std::move(segment));
    }
  }

  void add(const FiledKey& record) {
    begin_record(record.key());
    waiting_ += record.bytes();
  }

  void add(std::string_view key, const Version& version) {
    const Entry& entry = version.entry;
    const std::optional<Place> place = place_of(entry.data);
    const bool has_details = place || entry.modified != 0;
    auto key_bytes_and_flags = static_cast<std::uint32_t>(key.size());
    if (version.erased) key_bytes_and_flags |= FiledKey::erased;
    if (has_details) key_bytes_and_flags |= FiledKey::has_details;
    if (place) key_bytes_and_flags |= FiledKey::in_log;

    begin_record(key);
    waiting_ += bytes_of(
        FiledKey::Start{key_bytes_and_flags, static_cast<std::uint32_t>(entry.data.size())});
    waiting_ += key;
    if (has_details) {
      waiting_ += bytes_of(FiledKey::Details{entry.created, entry.modified, entry.ordinal,
                                             static_cast<std::uint32_t>(hash(entry.data))});
    }
    waiting_ += place ? bytes_of(*place) : entry.data;
    waiting_.resize(padded(waiting_.size()));
  }

  void finish() {
    end_block();
    header_.blocks = fences_.size();
    const std::string_view fences = bytes_of_all(std::span(fences_));
    const std::string_view filter = bytes_of_all(filter_.lines());
    header_.checksum = checksum_of(header_, fences, filter);
    file_->write(written_, std::array<std::string_view, 3>{waiting_, fences, filter});
    const FileHeader first =
        FileHeader::make(FileKind::keys, location_.database_id,
                         written_ + waiting_.size() + fences.size() + filter.size());
    file_->write(0, std::array{bytes_of(first), bytes_of(header_)});
    file_->sync();
  }

 private:
  /// Empty if the data is short, or is not in one of the mappings that this writer has of the log.
  std::optional<Place> place_of(std::string_view data) const {
    if (data.size() <= sizeof(Place)) return std::nullopt;
    const auto after = by_address_.upper_bound(data.data());
    if (after == by_address_.begin()) return std::nullopt;
    const Segment& segment = *std::prev(after)->second;
    const Place place = segment.start + (reinterpret_cast<std::uintptr_t>(data.data()) -
                                         reinterpret_cast<std::uintptr_t>(segment.content.get()));
    return segment.contains(place) ? std::optional(place) : std::nullopt;
  }

  void begin_record(std::string_view key) {
    if (fences_.empty() || written_ + waiting_.size() - fences_.back().offset >= key_block_bytes) {
      if (!fences_.empty()) end_block();
      fences_.push_back({prefix_of(key), written_ + waiting_.size()});
    }
    filter_.add(hash(key));
    ++header_.keys;
  }

  void end_block() {
    fences_.back().hash = hash(std::string_view(waiting_).substr(fences_.back().offset - written_));
    if (waiting_.size() < key_file_step_bytes) return;
    file_->write_bytes(written_, waiting_);
    file_->sync();
    written_ += waiting_.size();
    waiting_.clear();
  }

  const Location& location_;
  const std::unique_ptr<File> file_;
  KeyFileHeader header_;
  KeyFilter filter_;
  std::vector<KeyFence> fences_;
  std::map<const char*, std::shared_ptr<const Segment>> by_address_;
  std::uint64_t written_ = sizeof(FileHeader) + sizeof(KeyFileHeader);
  std::string waiting_;
};

}  // namespace

void write_key_file(Segments& log, const Overlay& overlay, Place begin, Place end) {
  Overlay part = overlay;
  std::erase_if(part.files, [&](const auto& file) { return file->end() <= begin; });
  FileSystem& files = log.location().files;
  const std::string unfinished = unfinished_key_file(log);
  files.remove(unfinished);
  try {
    KeyFileWriter writer(log, begin, end, part.keys_before(end));
    const KeyRange everything = KeyRange::everything();
    for (LayerCursor cursor(layers_of(part, end), everything, Direction::forward); cursor.valid();
         cursor.advance()) {
      if (const auto record = cursor.filed()) {
        writer.add(*record);
      } else if (cursor.version().stamp > begin) {
        writer.add(cursor.key(), cursor.version());
      }
    }
    writer.finish();
    files.replace(unfinished, KeyFile::path_of(log, end));
  } catch (const Error&) {
    attempt([&] { files.remove(unfinished); });
    throw;
  }
  files.sync_directory(log.directory());
}

void remove_key_files(const Segments& log, const std::function<bool(Place)>& is_needless) {
  FileSystem& files = log.location().files;
  for (const Place end : KeyFile::list(log)) {
    if (is_needless(end)) files.remove(KeyFile::path_of(log, end));
  }
  if (files.status(unfinished_key_file(log))) files.remove(unfinished_key_file(log));
}

}  // namespace wakedb::detail
