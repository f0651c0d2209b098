#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <string>

#include "log/spare_segment.h"
#include "os/directory.h"

namespace wakedb::detail {

/// Disk space that the database holds back, in a file with no content, so that it can get out of a
/// full disk whoever filled it.
///
/// A trim can remove only what is folded, and a fold needs room. So a commit is logged only if the
/// reserve *covers* it: if it is large enough to fold the log up to there, and to store consumers'
/// positions meanwhile. All handles share the one reserve. Any thread may call this.
class Reserve {
 public:
  Reserve(Directory& directory, Segments& segments, SpareSegment& spare);

  /// Whether `bytes` more of log are covered already. It makes no system call.
  bool covers(std::uint64_t bytes) const { return control_.written + bytes <= control_.covered; }
  /// Has a commit of `bytes` covered, and some more. False if the disk has no room for that.
  bool cover(std::uint64_t bytes);
  /// Notes that a commit found no room, so that shortfall_bytes() allows for one of its size.
  void note_refusal(std::uint64_t bytes);
  void forget_refusal() { refused_bytes_ = 0; }
  bool has_refused() const { return refused_bytes_ != 0; }
  /// Gives back what the log as it stands does not need, and takes what it lacks if that is free.
  void fit() noexcept;

  /// Frees room for a file of `bytes` while `work` runs, unless too little would be left for a
  /// fold.
  void lend_part(std::uint64_t bytes, const std::function<void()>& work);
  /// Frees all of it, and the spare segment, while `fold` runs.
  void lend_all(const std::function<void()>& fold);

  /// Whether the disk is so full that housekeeping should not be left to the background.
  bool is_tight() const;
  /// Whether a pack can be written without taking room that commits are about to need.
  bool leaves_room_to_pack() const;
  /// How much more room the next commits need, or 0.
  std::uint64_t shortfall_bytes();
  /// The free space that they need beside the reserve, for new segments.
  std::uint64_t headroom_bytes() const;
  /// Whether this handle has asked to have a commit covered since the last call.
  bool take_demand() { return in_demand_.exchange(false); }
  /// The largest segment that suits the disk as it is.
  std::uint64_t segment_limit_bytes() const;
  /// The free space and the reserve together, when they were last measured.
  std::uint64_t room_bytes() const { return room_bytes_; }

 private:
  DiskSpace measure() const;
  std::uint64_t held_bytes() const;
  /// The size that covers `bytes` more than is written.
  std::uint64_t needed_bytes(const DiskSpace& disk, std::uint64_t bytes) const;

  // These need the lock.
  void lend(std::uint64_t kept_bytes, const std::function<void()>& work);
  void fit_locked() noexcept;
  bool resize(std::uint64_t bytes);

  Directory& directory_;
  Control& control_;
  SpareSegment& spare_;
  const std::string path_;
  ExclusiveLock lock_;
  mutable std::atomic<std::uint64_t> room_bytes_ = UINT64_MAX;
  std::atomic<std::uint64_t> refused_bytes_ = 0;
  std::atomic<bool> in_demand_ = false;
};

}  // namespace wakedb::detail
