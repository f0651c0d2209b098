#include "store/lmdb_lock_file.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/vfs.h>

#include <algorithm>
#include <cerrno>

#include "os/attempt.h"
#include "os/descriptor.h"
#include "os/disk_space.h"
#include "os/system_error.h"

namespace wakedb::detail {
namespace {

/// The length that LMDB gives the file, with glibc on x86-64.
constexpr std::uint64_t lock_file_bytes(unsigned slots) { return 128 + std::uint64_t{64} * slots; }
/// Its header is this much longer where mutexes are larger.
constexpr std::uint64_t lock_file_slack_bytes = 128;

unsigned reserve_slots(const std::string& path, std::uint64_t present_bytes, unsigned slots) {
  try {
    reserve_space(path, std::max(present_bytes, lock_file_bytes(slots) + lock_file_slack_bytes));
    return slots;
  } catch (const Error& error) {
    if (error.code() != ErrorCode::no_space || present_bytes == 0) throw;
  }
  // A full disk must not keep out whoever comes to trim. LMDB uses all the slots that the file has.
  reserve_space(path, present_bytes);
  return 1;
}

bool is_on_copying_file_system(const std::string& path) {
  constexpr std::uint32_t zfs = 0x2fc12fc1;
  constexpr std::uint32_t bcachefs = 0xca451a4e;
  struct statfs system{};
  if (::statfs(path.c_str(), &system) != 0) throw_system_error(errno, "examine", path);
  const auto type = static_cast<std::uint32_t>(system.f_type);
  return type == BTRFS_SUPER_MAGIC || type == zfs || type == bcachefs;
}

/// Gives a new file a first page to try. A file system that refuses is no worse off.
void begin_lock_file(const std::string& path) {
  const Descriptor file = Descriptor::open(path, O_RDWR);
  if (::fallocate(file.number(), 0, 0, in_place_file_bytes) != 0 && errno == ENOSPC) {
    throw_system_error(ENOSPC, "create", path);
  }
}

/// Every process that has the file open in LMDB holds a lock on its first byte. That includes one
/// whose snapshot has outlived its handle.
bool is_open_in_lmdb(const std::string& path) {
  const Descriptor file = Descriptor::open(path, O_RDONLY);
  struct flock lock{};
  lock.l_type = F_WRLCK;
  lock.l_len = 1;
  return ::fcntl(file.number(), F_OFD_GETLK, &lock) != 0 || lock.l_type != F_UNLCK;
}

/// Replaces a file that was copied here, or made by release 1.0, and so needs free space for every
/// store. LMDB takes nothing from a file that nobody has open, and the gate keeps others out.
void renew_lock_file(const Location& location, const std::string& path, unsigned slots) {
  if (!is_copied_on_write(path) || is_open_in_lmdb(path)) return;
  const std::string unfinished = path + ".unfinished";
  location.files.remove(unfinished);
  const bool renewed = attempt([&] {
    location.files.create(unfinished, location.permissions);
    begin_lock_file(unfinished);
    reserve_slots(unfinished, 0, slots);
    location.files.replace(unfinished, path);
  });
  if (!renewed) location.files.remove(unfinished);
}

}  // namespace

LmdbLockFile::LmdbLockFile(const Location& location, std::string path, unsigned wanted_slots)
    : path_(std::move(path)), slots_(wanted_slots) {
  attempt([&] { renew_lock_file(location, path_, wanted_slots); });
  const std::uint64_t present_bytes = location.files.create(path_, location.permissions)->size();
  copies_on_write_ = is_on_copying_file_system(path_);
  if (present_bytes == 0 && copies_on_write_) begin_lock_file(path_);
  slots_ = reserve_slots(path_, present_bytes, wanted_slots);

  const auto file = FileSystem::system().open(path_, FileSystem::Access::write);
  if (!file) throw_system_error(ENOENT, "open", path_);
  mapped_bytes_ = std::max(file->size(), lock_file_bytes(slots_));
  for (Mapping& mapping : mappings_) mapping = file->map(mapped_bytes_);
  // Any file system may share a file's blocks with a snapshot or a copy.
  if (file->size() > 0 && !make_room(1)) report_full_disk();
}

bool LmdbLockFile::make_room(unsigned slots) const noexcept {
  // This does what a store would, but fails where that would raise SIGBUS. Before Linux 5.14 it is
  // refused with another error, and nothing can be known.
  const std::uint64_t bytes = std::min(lock_file_bytes(slots), mapped_bytes_);
  return std::ranges::all_of(mappings_, [bytes](const Mapping& mapping) {
    return ::madvise(mapping.get(), bytes, MADV_POPULATE_WRITE) == 0 || errno != EFAULT;
  });
}

void LmdbLockFile::report_full_disk() const { throw_system_error(ENOSPC, "write", path_); }

std::unique_ptr<MappingWatch> LmdbLockFile::watch_this_thread() const {
  return std::make_unique<MappingWatch>(MappingWatch::Ending::full_disk(path_));
}

std::vector<Mapping> LmdbLockFile::watch_lmdb_mapping() const {
  return MappingWatch::others_like(mappings_.front(), lock_file_bytes(1),
                                   MappingWatch::Ending::full_disk(path_));
}

}  // namespace wakedb::detail
