#include "log/reserve.h"

#include <algorithm>

#include "os/attempt.h"

namespace wakedb::detail {
namespace {

/// A byte of log can add about this many to the tables, with their indexes and half-full pages.
constexpr std::uint64_t growth_in_tables = 3;
/// For the pages that a fold in its smallest steps copies before it can use the old ones again.
constexpr std::uint64_t fold_share_bytes = std::uint64_t{128} << 10;
/// For the few segments of positions that exist before they are condensed.
constexpr std::uint64_t positions_share_bytes = 6 * Segment::block_bytes;
/// The disk is measured again after at most this much log.
constexpr std::uint64_t longest_stride_bytes = std::uint64_t{1} << 20;

bool is_nearly_full(const DiskSpace& disk) {
  return disk.free_bytes < std::min(disk.total_bytes / 2, std::uint64_t{256} << 20);
}

std::uint64_t headroom_on(const DiskSpace& disk) {
  return std::clamp(disk.total_bytes / 32, 4 * Segment::block_bytes, 4 * longest_stride_bytes);
}

}  // namespace

Reserve::Reserve(Directory& directory, Segments& segments, SpareSegment& spare)
    : directory_(directory),
      control_(directory.control()),
      spare_(spare),
      path_(segments.directory() + "/reserve"),
      lock_(directory.locks(), Lock::reserve, "the reserve of disk space") {}

bool Reserve::cover(std::uint64_t bytes) {
  in_demand_.store(true, std::memory_order_relaxed);
  if (covers(bytes)) return true;
  const auto held = lock_.acquire(directory_.lock_wait());
  const DiskSpace disk = measure();
  const auto extend = [&](std::uint64_t ahead) {
    const std::uint64_t needed = needed_bytes(disk, ahead);
    // Where there is room it keeps its size, which the next round of commits would need again.
    if (!resize(is_nearly_full(disk) ? needed : std::max(needed, held_bytes()))) return false;
    control_.covered = control_.written + ahead;
    return true;
  };
  const Place checkpoint = control_.checkpoint;
  const std::uint64_t stride = std::min({Segment::block_bytes + (control_.written - checkpoint) / 2,
                                         disk.free_bytes / 16, longest_stride_bytes});
  return extend(bytes + stride) || extend(bytes) || (spare_.discard() && extend(bytes));
}

void Reserve::note_refusal(std::uint64_t bytes) {
  control_.covered = 0;
  refused_bytes_ = bytes;
}

void Reserve::fit() noexcept {
  attempt([this] {
    const auto held = lock_.acquire(directory_.no_wait());
    fit_locked();
  });
}

void Reserve::fit_locked() noexcept {
  control_.covered = 0;
  attempt([this] {
    const DiskSpace disk = measure();
    const std::uint64_t needed = needed_bytes(disk, 0);
    if (!resize(needed)) resize(std::min(needed, held_bytes() + disk.free_bytes));
  });
}

void Reserve::lend_part(std::uint64_t bytes, const std::function<void()>& work) {
  const auto held = lock_.acquire(directory_.lock_wait());
  // The file system needs some blocks of its own.
  const std::uint64_t lent = bytes + Segment::block_bytes;
  const std::uint64_t size = held_bytes();
  lend(size >= lent + fold_share_bytes / 2 ? size - lent : size, work);
}

void Reserve::lend_all(const std::function<void()>& fold) {
  const auto held = lock_.acquire(directory_.lock_wait());
  spare_.discard();
  lend(0, fold);
}

void Reserve::lend(std::uint64_t kept_bytes, const std::function<void()>& work) {
  control_.covered = 0;
  try {
    resize(kept_bytes);
    measure();
    work();
  } catch (...) {
    fit_locked();
    throw;
  }
  fit_locked();
}

bool Reserve::is_tight() const { return is_nearly_full(measure()); }

bool Reserve::leaves_room_to_pack() const {
  const DiskSpace disk = measure();
  return disk.free_bytes >= std::min(disk.total_bytes / 8, std::uint64_t{128} << 20);
}

std::uint64_t Reserve::shortfall_bytes() {
  if (!is_tight()) return 0;
  const auto held = lock_.acquire(directory_.lock_wait());
  const DiskSpace disk = measure();
  // No history is given up for a commit that may never fit.
  std::uint64_t refused = refused_bytes_;
  if (refused > disk.total_bytes / 4) refused = 0;
  const std::uint64_t wanted = needed_bytes(disk, refused) + refused + headroom_on(disk);
  const std::uint64_t room = held_bytes() + disk.free_bytes;
  // btrfs counts a removed file's space as free only later, or once someone asks for it.
  const bool is_enough = room >= wanted || resize(wanted);
  fit_locked();
  if (is_enough) refused_bytes_ = 0;
  return is_enough ? 0 : wanted - room;
}

std::uint64_t Reserve::headroom_bytes() const { return headroom_on(measure()); }

std::uint64_t Reserve::segment_limit_bytes() const {
  // A trim keeps the last segment, so that must be a small part of the disk.
  const DiskSpace disk = measure();
  return std::max(std::min(disk.total_bytes / 32, disk.free_bytes / 4), Segment::block_bytes);
}

DiskSpace Reserve::measure() const {
  const DiskSpace disk = directory_.location().files.space(directory_.location().path);
  room_bytes_ = disk.free_bytes + held_bytes();
  return disk;
}

std::uint64_t Reserve::held_bytes() const {
  const auto status = directory_.location().files.status(path_);
  return status ? status->size : 0;
}

std::uint64_t Reserve::needed_bytes(const DiskSpace& disk, std::uint64_t bytes) const {
  const Place checkpoint = control_.checkpoint;
  const std::uint64_t unfolded = control_.written - checkpoint + bytes;
  // A third of the disk holds the tables of rows that take a tenth, however long the log is.
  return fold_share_bytes + positions_share_bytes +
         std::min(growth_in_tables * unfolded, disk.total_bytes / 3);
}

bool Reserve::resize(std::uint64_t bytes) {
  constexpr std::uint64_t page_bytes = 4096;
  const Location& location = directory_.location();
  return location.files.set_aside(path_, bytes / page_bytes * page_bytes, location.permissions);
}

}  // namespace wakedb::detail
