#include "os/disk_space.h"

#include <fcntl.h>
#include <linux/fs.h>
#include <linux/magic.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <optional>
#include <tuple>
#include <utility>

#include "os/descriptor.h"
#include "os/system_error.h"

namespace wakedb::detail {
namespace {

/// The file's attributes, if it is on btrfs.
std::optional<int> btrfs_attributes(const Descriptor& file) {
  struct statfs disk{};
  int attributes = 0;
  if (::fstatfs(file.number(), &disk) != 0 || disk.f_type != BTRFS_SUPER_MAGIC ||
      ::ioctl(file.number(), FS_IOC_GETFLAGS, &attributes) != 0) {
    return std::nullopt;
  }
  return attributes;
}

}  // namespace

void reserve_space(const std::string& path, std::uint64_t bytes) {
  const Descriptor file = Descriptor::open(path, O_RDWR);
  if (!file) throw_system_error(ENOENT, "open", path);
  struct stat status{};
  if (::fstat(file.number(), &status) != 0) throw_system_error(errno, "examine", path);
  // Some file systems, when full, refuse even a request for blocks that the file already has.
  if (static_cast<std::uint64_t>(status.st_blocks) * 512 >= bytes) return;
  while (::fallocate(file.number(), FALLOC_FL_KEEP_SIZE, 0, static_cast<off_t>(bytes)) != 0) {
    if (errno == EOPNOTSUPP || errno == ENOSYS) return;
    if (errno != EINTR) throw_system_error(errno, "reserve space for", path);
  }
}

void resize_with_blocks(const std::string& path, std::uint64_t bytes) {
  const Descriptor file = Descriptor::open(path, O_RDWR);
  if (!file) throw_system_error(ENOENT, "open", path);
  struct stat status{};
  if (::fstat(file.number(), &status) != 0) throw_system_error(errno, "examine", path);
  if (rlimit limit{}; ::getrlimit(RLIMIT_FSIZE, &limit) == 0)
    bytes = std::min<std::uint64_t>(bytes, limit.rlim_cur);
  const auto length = static_cast<off_t>(bytes);
  if (length < status.st_size && ::ftruncate(file.number(), length) != 0)
    throw_system_error(errno, "resize", path);

  // A copy of the file may have holes for its zeros.
  const off_t from = status.st_blocks * 512 >= status.st_size ? status.st_size : 0;
  if (from >= length) return;
  int error = EINTR;
  while (error == EINTR) error = ::posix_fallocate(file.number(), from, length - from);
  if (error == 0) return;
  // Some file systems keep what they found before they ran out.
  std::ignore = ::ftruncate(file.number(), std::min(length, status.st_size));
  throw_system_error(error, "reserve space for", path);
}

void have_overwritten_in_place(const Descriptor& file) {
  if (std::optional<int> attributes = btrfs_attributes(file)) {
    *attributes = (*attributes | FS_NOCOW_FL) & ~(FS_COMPR_FL | FS_NOCOMP_FL);
    ::ioctl(file.number(), FS_IOC_SETFLAGS, &*attributes);
  }
}

bool is_copied_on_write(const std::string& path) {
  const Descriptor file = Descriptor::open(path, O_RDONLY);
  const std::optional<int> attributes = file ? btrfs_attributes(file) : std::nullopt;
  return attributes && ((*attributes & FS_NOCOW_FL) == 0 ||
                        std::cmp_less(::lseek(file.number(), 0, SEEK_END), in_place_file_bytes));
}

void prepare_for_stores(void* mapping, std::size_t bytes, const std::string& path) {
  if (::madvise(mapping, bytes, MADV_POPULATE_WRITE) != 0 && errno == EFAULT)
    throw_system_error(ENOSPC, "write", path);
}

DiskSpace disk_space_at(const std::string& path) {
  struct statvfs space{};
  // Some file systems have no size to tell.
  if (::statvfs(path.c_str(), &space) != 0 || space.f_blocks == 0) return {};
  return {space.f_blocks * space.f_frsize, space.f_bavail * space.f_frsize};
}

bool is_disk_full(const std::string& path) {
  // A write can fail with a few blocks left, since the file system needs some of its own.
  constexpr std::uint64_t next_to_nothing = std::uint64_t{256} << 10;
  return disk_space_at(path).free_bytes < next_to_nothing;
}

}  // namespace wakedb::detail
