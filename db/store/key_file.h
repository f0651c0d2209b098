#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "log/segment.h"
#include "store/head.h"
#include "store/key_file_format.h"
#include "store/key_filter.h"
#include "store/map_node.h"

namespace wakedb::detail {

/// The segments that hold a stretch of the log, in order. Throws ErrorCode::damaged if one is gone.
std::vector<std::shared_ptr<const Segment>> segments_between(Segments& log, Place begin, Place end);

/// What one stretch of the log did to the store: the last version of each key, in order of key. A
/// row stays in the log, and the file has its place. It never changes, and any thread may read it.
///
/// It holds nothing that the log does not. So a read that meets damage in it has every handle give
/// up the key files and read the log again, and then throws ErrorCode::damaged.
class KeyFile {
 public:
  /// Opens the one that ends at `end`. Throws ErrorCode::damaged if it is missing or not sound.
  KeyFile(Segments& log, Place end);

  static std::string path_of(const Segments& log, Place end);
  /// The ends of the key files that are there now, in order.
  static std::vector<Place> list(const Segments& log);

  Place begin() const { return header_.begin; }
  Place end() const { return header_.end; }
  std::uint64_t keys() const { return header_.keys; }
  /// The head at its end.
  Head head() const;
  /// Checks every block, as a read checks those that it needs.
  bool is_whole() const;

  const KeyFilter& filter() const { return filter_; }
  std::optional<Version> find(std::string_view key) const;
  /// It is stamped with the file's end.
  Version version_of(const FiledKey& record) const;
  /// Gives that a start.
  void expect(const FiledKey& record) const;

  class Cursor {
   public:
    Cursor() = default;
    /// Going forwards it begins at the first key from `bound` on, and going backwards at the last
    /// one before it.
    Cursor(const KeyFile& file, std::string_view bound, Direction direction);

    bool valid() const { return at_ != nullptr; }
    FiledKey record() const { return FiledKey(at_); }
    void step(Direction direction);

   private:
    void enter(std::size_t block);

    const KeyFile* file_ = nullptr;
    std::size_t block_ = 0;
    std::string_view bytes_;
    const char* at_ = nullptr;
  };

 private:
  std::string_view unchecked_block(std::size_t block) const;
  std::string_view checked_block(std::size_t block) const;
  /// The last block whose first key is at most `key`, or else the first.
  std::size_t block_for(std::string_view key) const;
  std::string_view data_of(const FiledKey& record) const;
  const Segment& segment_at(Place place) const;

  const std::string path_;
  const std::shared_ptr<Control> control_;
  Mapping content_;
  KeyFileHeader header_;
  // These two are copies, so that they need no check at each read. One more fence ends the last
  // block.
  std::vector<KeyFence> fences_;
  KeyFilter filter_;
  std::vector<std::shared_ptr<const Segment>> segments_;
  std::vector<Place> segment_ends_;
};

/// Newest first. Each begins where the next one ends.
using KeyFiles = std::vector<std::shared_ptr<const KeyFile>>;

/// The key files from `filed` back to `folded`. Those in `known` are not opened again.
KeyFiles open_key_files(Segments& log, Place folded, Place filed, const KeyFiles& known = {});

}  // namespace wakedb::detail
