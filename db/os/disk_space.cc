#include "os/disk_space.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include <cerrno>

#include "os/descriptor.h"
#include "os/system_error.h"

namespace wakedb::detail {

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

bool is_disk_full(const std::string& path) {
  // A write can fail with a few blocks left, since the file system needs some of its own.
  constexpr std::uint64_t next_to_nothing = std::uint64_t{256} << 10;
  struct statvfs space{};
  return ::statvfs(path.c_str(), &space) == 0 && space.f_blocks > 0 &&
         space.f_bavail * space.f_frsize < next_to_nothing;
}

}  // namespace wakedb::detail
