#pragma once

#include <cstdint>
#include <string>

#include "os/descriptor.h"
#include "os/file_system.h"

namespace wakedb::detail {

/// Gives the first `bytes` of a file blocks on the disk, without changing its length or content, so
/// that a store into a mapping of it cannot crash on a full disk. It does nothing on a file system
/// that cannot. It opens and closes the file. Throws ErrorCode::no_space or io.
void reserve_space(const std::string& path, std::uint64_t bytes);

/// Gives a file that length, with blocks for all of it, or as much as `ulimit -f` allows. If it
/// throws ErrorCode::no_space, the file has the length that it had.
void resize_with_blocks(const std::string& path, std::uint64_t bytes);

/// btrfs keeps a shorter file among its own records, and never overwrites those in place.
inline constexpr std::uint64_t in_place_file_bytes = 4096;

/// Asks a file system that writes each change to a new block, as btrfs does, to overwrite this
/// file's blocks instead, so that changing it needs no free space. The file must be empty.
void have_overwritten_in_place(const Descriptor& file);
/// Whether the file is on such a file system, and was made without that request or is too short.
bool is_copied_on_write(const std::string& path);

/// Has the file system make ready for stores into a shared mapping of `path`. Throws
/// ErrorCode::no_space where the first store would have ended the process with SIGBUS.
void prepare_for_stores(void* mapping, std::size_t bytes, const std::string& path);

DiskSpace disk_space_at(const std::string& path);

/// Whether the file system that holds `path` has next to no room left for this user.
bool is_disk_full(const std::string& path);

}  // namespace wakedb::detail
