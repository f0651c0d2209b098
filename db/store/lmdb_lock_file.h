#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "os/directory.h"
#include "os/mapping_watch.h"

namespace wakedb::detail {

/// LMDB keeps its locks and its table of readers in a mapped file. A store there ends the process
/// if the disk has no room for the page, so this finds out beforehand where it can.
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

  /// The room may be gone again by the time of the store. These make the process say so as it ends:
  /// the first while this thread opens or closes the file in LMDB, and the second in between.
  std::unique_ptr<MappingWatch> watch_this_thread() const;
  std::vector<Mapping> watch_lmdb_mapping() const;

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
