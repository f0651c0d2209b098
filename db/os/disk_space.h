#pragma once

#include <cstdint>
#include <string>

namespace wakedb::detail {

/// Gives the first `bytes` of a file blocks on the disk, without changing its length or content, so
/// that a store into a mapping of it cannot crash on a full disk. It does nothing on a file system
/// that cannot. It opens and closes the file. Throws ErrorCode::no_space or io.
void reserve_space(const std::string& path, std::uint64_t bytes);

/// Whether the file system that holds `path` has next to no room left for this user.
bool is_disk_full(const std::string& path);

}  // namespace wakedb::detail
