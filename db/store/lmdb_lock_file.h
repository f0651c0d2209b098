#pragma once

#include <array>
#include <cstdint>
#include <string>

#include "os/directory.h"

namespace wakedb::detail {

/// LMDB keeps its locks and its table of readers in a mapped file. A store there is a crash if the
/// disk has no room for the page, so this finds out beforehand.
class LmdbLockFile {
 public:
  /// Makes the file, with the database's permissions and without the holes that LMDB would leave in
  /// it. Throws ErrorCode::no_space if LMDB could not open it. Closing a descriptor of this file
  /// drops the process's locks on it, so this must not be called while LMDB has it open.
  LmdbLockFile(const Location& location, std::string path, unsigned wanted_slots);

  /// How many reader slots to ask LMDB for.
  unsigned slots() const { return slots_; }
  /// Whether the file system needs new room whenever it has written a page out, as btrfs does.
  bool copies_on_write() const { return copies_on_write_; }
  /// Has the disk set room aside for the locks and the first `slots`. False if it is full.
  bool make_room(unsigned slots) const noexcept;
  [[noreturn]] void report_full_disk() const;

 private:
  std::string path_;
  unsigned slots_;
  bool copies_on_write_ = false;
  std::uint64_t mapped_bytes_ = 0;
  /// btrfs asks for room at the first store through each mapping, even to a page that has some. So
  /// the first of these takes the room, and the second finds what LMDB's own mapping will find.
  std::array<Mapping, 2> mappings_;
};

}  // namespace wakedb::detail
