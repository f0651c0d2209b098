#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "log/pack.h"
#include "os/directory.h"

namespace wakedb::detail {

/// The files that the background adds to the log are synced in steps of this size, which keeps the
/// disk's queue short for the commits that run meanwhile.
inline constexpr std::uint64_t background_step_bytes = std::uint64_t{256} << 10;

/// One file of the log, mapped whole. It has its full size from the start, and is never cut or
/// reused. Its successor starts at its end. It may be a pack, which has no frames to read in place.
struct Segment {
  /// Sizes are multiples of this.
  static constexpr std::uint64_t block_bytes = std::uint64_t{16} << 10;
  static constexpr std::uint64_t first_bytes = 4 * block_bytes;

  Place first_frame() const { return start + sizeof(FileHeader); }
  bool contains(Place place) const { return place >= start && place < end; }
  std::string_view bytes(Place from, Place to) const {
    return {content.get() + (from - start), to - from};
  }

  std::string path;
  std::uint64_t database_id = 0;
  Place start = 0;
  Place end = 0;
  Mapping content;
  /// Its first frame is a seal with bookkeeping, which stands for every place in it. The rest may
  /// be a hole.
  bool condensed = false;
  std::shared_ptr<const Pack> pack = {};
  /// Tells it from a file that has taken its name.
  std::uint64_t inode = 0;
};

/// What is known of a file of the log without keeping it mapped.
struct LogFile {
  Place start = 0;
  /// If the file cannot be read, the start of the next.
  Place end = 0;
  std::uint64_t disk_bytes = 0;
  /// Empty unless it is a pack.
  std::optional<PackSummary> pack = {};
  std::vector<ShortSpan> short_spans = {};
  /// An earlier file has replaced it, and whoever did that has not removed it yet.
  bool is_superseded = false;
};

/// How a message about damage to the log ends.
inline constexpr std::string_view after_damaged_log =
    "; run `wakedb rebuild --drop-history`, with `--from BACKUP` if you have one, to keep the rows "
    "without the history up to there";

/// Maps a file of the log's directory, so that a cut under the mapping is named as the cause.
Mapping map_log_file(const File& file, std::uint64_t bytes, const std::string& path);

/// How a new segment gets its blocks. Zeroing writes them all twice, but spares each later sync a
/// change to the file system's own records.
enum class Blanking { zeroed, allocated };

/// Makes a segment of zeros under a name that no reader looks for, and syncs it.
void write_blank_segment(const Location& location, const std::string& path, std::uint64_t bytes,
                         Blanking blanking = Blanking::zeroed);

/// Finds segments, and keeps them mapped. Any thread may call it.
class Segments {
 public:
  /// Past this many, the oldest mappings are let go, to stay well inside the kernel's limit.
  static constexpr std::size_t max_mapped = 4096;

  /// The most that move_removed_to_memory() keeps in memory at one time.
  static constexpr std::uint64_t max_copied_bytes = std::uint64_t{256} << 20;

  /// It holds on to each file that it has mapped, whatever becomes of that.
  explicit Segments(Location location) : location_(std::move(location)) {}
  /// It keeps up with the files that any handle replaces, and has a cache for the blocks of packs.
  explicit Segments(const Directory& directory)
      : location_(directory.location()),
        control_(directory.shared_control()),
        cache_(std::make_shared<BlockCache>()) {}

  /// Once this has changed, a segment that was found earlier may hold what must not be shown.
  std::uint32_t generation() const { return control_ != nullptr ? control_->removals.load() : 0; }
  /// No crash can bring back a segment before this place.
  Place durably_packed() const { return control_ != nullptr ? control_->packed.load() : 0; }

  /// The segment that holds `place`, which must be one that was written.
  /// Throws ErrorCode::damaged if it is missing, cut or another database's.
  std::shared_ptr<const Segment> containing(Place place);
  /// Maps a segment afresh, which may be one that no seal names. Null if there is none.
  std::shared_ptr<const Segment> map(Place start) const;
  /// The starts of the files that are there now, in order.
  std::vector<Place> list(std::string_view suffix = ".log") const;
  /// The same, with the disk space that each takes.
  std::map<Place, std::uint64_t> disk_bytes() const;
  /// The same, with what their headers say, up to the first file for which `is_last` holds.
  std::vector<LogFile> survey(const std::function<bool(const Segment&)>& is_last) const;
  /// The packs among them, which always come before the segments. The list is made again for each
  /// generation(), or if `afresh`.
  std::shared_ptr<const std::vector<LogFile>> packs(bool afresh = false);
  /// Lets go of trimmed segments, whose disk space is not freed while they are mapped.
  void forget_below(Place place);
  /// Lets go of those whose files were removed or replaced, which only ones that end by `folded`
  /// can be. Returns whether there were any.
  bool forget_removed(Place folded);
  /// Copies those of them that something still reads into memory, which frees their disk space.
  void move_removed_to_memory();

  std::unique_ptr<File> open(const Segment& segment, FileSystem::Access access) const;
  std::string path_of(Place start, std::string_view suffix = ".log") const;
  std::string directory() const { return location_ / names::log; }
  const Location& location() const { return location_; }
  /// Null unless it was made from a Directory.
  const std::shared_ptr<Control>& control() const { return control_; }

 private:
  /// A segment that was handed out, and may be in use after it is forgotten.
  struct Lent {
    std::weak_ptr<const Segment> segment;
    bool removed = false;
    bool copied = false;
  };

  std::shared_ptr<const Segment> find_listed_pack(Place place);
  std::shared_ptr<const Segment> find(Place place) const;

  /// Needs `mutex_`.
  void keep_up();

  const Location location_;
  const std::shared_ptr<Control> control_;
  const std::shared_ptr<BlockCache> cache_;
  std::mutex mutex_;
  std::uint32_t generation_ = 0;
  std::shared_ptr<const std::vector<LogFile>> packs_;
  std::map<Place, std::shared_ptr<const Segment>> by_end_;
  /// Those that may have been replaced. Whoever unmaps a removed file last waits for the disk to
  /// free it, so that is left to forget_removed(), which no commit calls.
  std::vector<std::shared_ptr<const Segment>> retired_;
  std::vector<Lent> lent_;
  /// Held while `lent_` is gone through without `mutex_`. Meanwhile it may only grow.
  std::mutex release_mutex_;
};

}  // namespace wakedb::detail
