#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "log/frame.h"
#include "log/pack.h"
#include "log/row_run.h"

namespace wakedb::detail {

/// Gives back the frames of one pack, byte for byte. Every call throws ErrorCode::damaged.
///
/// In a frame block, each frame is its place, its revision and a body with its length:
///
///     bookkeeping, [ chain, record's size, RunPlace of each change, pieces ]
///
/// Places count from the frame before. A revision is 1 more than its distance from the last in the
/// block, and 0 without a record. The pieces are the record's bytes between its images, each
/// followed by which image comes next: 2 * ordinal + (1 for after), as a step from the one before.
class PackReader {
 public:
  explicit PackReader(std::shared_ptr<const Pack> pack) : pack_(std::move(pack)) {}

  /// Goes to the first frame at or after `place`. The last one is a seal, which stands for the
  /// rest.
  void seek(Place place);
  /// Goes to the record that stands for `revision`, or else the next. The pack must have one.
  void seek_revision(Revision revision);

  /// The frame that it has gone to, with all of its images or only those of one change. The other
  /// images are then any bytes at all. It stays at that frame.
  Frame read(std::optional<std::uint32_t> only = {});
  /// The same as read() and a seek to the end of that frame, if the pack goes on.
  Frame next();

  /// What the row of that frame's change was at `revision`, which comes before the change, or as
  /// near to that as one run reaches. Empty if the change has no image.
  std::optional<PastVersion> version_before(std::uint32_t ordinal, Revision revision);

  Place place() const { return place_; }
  /// Where there may be a sound frame again, once the one at `place` has been found damaged.
  Place place_after_damage(Place place) const;

 private:
  template <typename Read>
  decltype(auto) guarded(const Read& read);
  std::size_t block_of(Place place) const;
  void enter_block(std::size_t number);
  void read_entry();
  void advance();
  bool is_at_last() const;
  Place next_place() const;
  Frame build_frame(std::optional<std::uint32_t> only);
  void build_record(PackBytes body, std::span<char> record, std::optional<std::uint32_t> only);
  std::string_view run(std::uint32_t number);
  std::string_view find_run(std::uint32_t number);
  /// Empty unless run() has remembered it.
  std::string_view known_run(std::uint32_t number) const;
  void prefetch_images(RunPlace place) const;
  void prefetch_next_frame() const;
  std::span<char> allocate(std::size_t bytes);

  std::shared_ptr<const Pack> pack_;

  std::size_t block_number_ = SIZE_MAX;
  InflatedBlock block_;
  PackBytes later_entries_;
  /// The frame that it is at. `revision_` is that of the last record so far in the block.
  Place place_ = 0;
  Revision revision_ = 0;
  bool has_record_ = false;
  std::string_view body_;
  /// next() has returned that frame. Going on is put off, so that damage is blamed on the right
  /// one.
  bool is_spent_ = false;

  /// The run blocks of one section that were used. Going through the frames needs all of them over
  /// and over, so this does not count on a cache that others share.
  std::uint64_t section_ = UINT64_MAX;
  std::vector<InflatedBlock> section_blocks_;

  /// Where some runs of those blocks are, by the low bits of their numbers.
  struct KnownRun {
    const char* data = nullptr;
    std::uint32_t size = 0;
    std::uint32_t number = 0;
  };
  static constexpr std::size_t known_run_slots = 16384;
  std::vector<KnownRun> known_runs_;
  std::uint64_t runs_found_ = 0;

  /// Frames are built here, and neighbours share one allocation.
  std::shared_ptr<std::uint64_t[]> storage_;
  std::size_t storage_bytes_ = 0;
  std::size_t storage_used_ = 0;
};

}  // namespace wakedb::detail
