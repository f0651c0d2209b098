#include "os/file_system.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>
#include <wakedb/error.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <cstdio>
#include <cstring>

#include "os/descriptor.h"
#include "os/disk_space.h"
#include "os/system_error.h"

namespace wakedb::detail {
namespace {

class PosixFile final : public File {
 public:
  PosixFile(Descriptor descriptor, std::string path, bool writable)
      : descriptor_(std::move(descriptor)), path_(std::move(path)), writable_(writable) {}

  void write(std::uint64_t offset, std::span<const std::string_view> parts) override {
    std::size_t done_in_first = 0;
    while (!parts.empty()) {
      std::array<iovec, 8> vectors{};
      const std::size_t count = std::min(parts.size(), vectors.size());
      for (std::size_t i = 0; i < count; ++i) {
        const std::string_view rest = parts[i].substr(i == 0 ? done_in_first : 0);
        vectors[i] = {const_cast<char*>(rest.data()), rest.size()};
      }
      const ssize_t written = ::pwritev(descriptor_.number(), vectors.data(),
                                        static_cast<int>(count), static_cast<off_t>(offset));
      if (written < 0 && errno == EINTR) continue;
      if (written < 0) throw_system_error(errno, "write", path_);
      offset += static_cast<std::size_t>(written);
      done_in_first += static_cast<std::size_t>(written);
      while (!parts.empty() && done_in_first >= parts.front().size()) {
        done_in_first -= parts.front().size();
        parts = parts.subspan(1);
      }
    }
  }

  void sync() override {
    if (::fdatasync(descriptor_.number()) != 0) throw_system_error(errno, "sync", path_);
  }

  // With this flag alone it does not take the report of a failed write, which sync() must get.
  void start_sync(std::uint64_t offset, std::uint64_t bytes) override {
    ::sync_file_range(descriptor_.number(), static_cast<off_t>(offset), static_cast<off_t>(bytes),
                      SYNC_FILE_RANGE_WRITE);
  }

  bool allocate(std::uint64_t bytes) override {
    while (::fallocate(descriptor_.number(), 0, 0, static_cast<off_t>(bytes)) != 0) {
      if (errno == EOPNOTSUPP || errno == ENOSYS) return false;
      if (errno != EINTR) throw_system_error(errno, "write", path_);
    }
    return true;
  }

  std::uint64_t size() const override {
    struct stat status{};
    if (::fstat(descriptor_.number(), &status) != 0) throw_system_error(errno, "examine", path_);
    return static_cast<std::uint64_t>(status.st_size);
  }

  std::string read_start(std::size_t bytes) const override {
    std::string content(bytes, '\0');
    std::size_t done = 0;
    while (done < bytes) {
      const ssize_t got =
          ::pread(descriptor_.number(), &content[done], bytes - done, static_cast<off_t>(done));
      if (got < 0 && errno == EINTR) continue;
      if (got < 0) throw_system_error(errno, "read", path_);
      if (got == 0) break;
      done += static_cast<std::size_t>(got);
    }
    content.resize(done);
    return content;
  }

  Mapping map(std::size_t bytes) const override {
    const int protection = writable_ ? PROT_READ | PROT_WRITE : PROT_READ;
    void* address = ::mmap(nullptr, bytes, protection, MAP_SHARED, descriptor_.number(), 0);
    if (address == MAP_FAILED) throw_system_error(errno, "map", path_);
    return {static_cast<char*>(address), [bytes](char* start) { ::munmap(start, bytes); }};
  }

 private:
  Descriptor descriptor_;
  std::string path_;
  bool writable_;
};

/// Sets the mode whatever the umask. File systems without modes or owners refuse, which is fine.
void grant(const Descriptor& file, unsigned mode, const std::optional<Permissions::Owner>& owner) {
  ::fchmod(file.number(), mode);
  if (owner && ::geteuid() == 0) std::ignore = ::fchown(file.number(), owner->user, owner->group);
}

class PosixFileSystem final : public FileSystem {
 public:
  std::unique_ptr<File> open(const std::string& path, Access access) override {
    const bool writable = access == Access::write;
    Descriptor descriptor = Descriptor::open(path, writable ? O_RDWR : O_RDONLY);
    if (!descriptor) return nullptr;
    return std::make_unique<PosixFile>(std::move(descriptor), path, writable);
  }

  std::unique_ptr<File> create(const std::string& path, const Permissions& permissions) override {
    int number = -1;
    // Another process may create it before this call, and rename it before the next.
    for (int tries = 1;
         (number = ::open(path.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600)) < 0;
         ++tries) {
      if (errno != EEXIST || tries == 100) throw_system_error(errno, "create", path);
      if (auto existing = open(path, Access::write)) return existing;
    }
    Descriptor descriptor(number);
    grant(descriptor, permissions.mode, permissions.owner);
    have_overwritten_in_place(descriptor);
    return std::make_unique<PosixFile>(std::move(descriptor), path, true);
  }

  void rename(const std::string& from, const std::string& to) override {
    int result = ::renameat2(AT_FDCWD, from.c_str(), AT_FDCWD, to.c_str(), RENAME_NOREPLACE);
    // Some file systems lack the flag. Callers hold a lock, so looking first is enough.
    if (result != 0 && errno == EINVAL) {
      if (status(to)) throw_system_error(EEXIST, "create", to);
      result = ::rename(from.c_str(), to.c_str());
    }
    if (result != 0) throw_system_error(errno, "create", to);
  }

  void replace(const std::string& from, const std::string& to) override {
    if (::rename(from.c_str(), to.c_str()) != 0) throw_system_error(errno, "replace", to);
  }

  void exchange(const std::string& one, const std::string& other) override {
    if (::renameat2(AT_FDCWD, one.c_str(), AT_FDCWD, other.c_str(), RENAME_EXCHANGE) != 0)
      throw_system_error(errno, "exchange", one + " and " + other);
  }

  void remove(const std::string& path) override {
    if (std::remove(path.c_str()) != 0 && errno != ENOENT)
      throw_system_error(errno, "remove", path);
  }

  void create_directory(const std::string& path, const Permissions& permissions) override {
    if (::mkdir(path.c_str(), 0700) != 0) {
      if (errno == EEXIST) return;
      throw_system_error(errno, "create", path);
    }
    const unsigned enter = (permissions.mode & 0444U) >> 2U;
    grant(Descriptor::open(path, O_RDONLY | O_DIRECTORY), permissions.mode | enter,
          permissions.owner);
  }

  void sync_directory(const std::string& path) override {
    const Descriptor directory = Descriptor::open(path, O_RDONLY | O_DIRECTORY);
    if (!directory) throw_system_error(ENOENT, "sync", path);
    if (::fsync(directory.number()) != 0) throw_system_error(errno, "sync", path);
  }

  std::vector<std::string> list(const std::string& directory) override {
    const std::unique_ptr<DIR, int (*)(DIR*)> stream(::opendir(directory.c_str()), ::closedir);
    if (!stream) throw_system_error(errno, "list", directory);
    std::vector<std::string> names;
    while (true) {
      errno = 0;
      const dirent* entry = ::readdir(stream.get());
      if (entry == nullptr) break;
      const std::string_view name = entry->d_name;
      if (name != "." && name != "..") names.emplace_back(name);
    }
    if (errno != 0) throw_system_error(errno, "list", directory);
    return names;
  }

  std::optional<FileStatus> status(const std::string& path) override {
    struct stat found{};
    if (::stat(path.c_str(), &found) != 0) {
      if (errno == ENOENT || errno == ENOTDIR) return std::nullopt;
      throw_system_error(errno, "examine", path);
    }
    return FileStatus{
        .size = static_cast<std::uint64_t>(found.st_size),
        .device = found.st_dev,
        .inode = found.st_ino,
        .is_directory = S_ISDIR(found.st_mode),
        .permissions = {found.st_mode & 0666U, Permissions::Owner{found.st_uid, found.st_gid}},
        .hole_bytes =
            static_cast<std::uint64_t>(std::max<off_t>(found.st_size - found.st_blocks * 512, 0))};
  }

  // It asks for no time, since Linux would then stamp the file anew at the next write.
  bool has_left(const std::string& path, std::uint64_t inode) override {
    struct statx found{};
    if (::statx(AT_FDCWD, path.c_str(), 0, STATX_INO, &found) != 0) return errno == ENOENT;
    return found.stx_ino != inode;
  }

  bool may_write(const std::string& path) override {
    return ::faccessat(AT_FDCWD, path.c_str(), W_OK, AT_EACCESS) == 0 || errno == ENOENT;
  }

  DiskSpace space(const std::string& path) override { return disk_space_at(path); }

  bool set_aside(const std::string& path, std::uint64_t bytes,
                 const Permissions& permissions) override {
    try {
      if (!status(path)) create(path, permissions);
      resize_with_blocks(path, bytes);
      return true;
    } catch (const Error& error) {
      if (error.code() != ErrorCode::no_space) throw;
      return false;
    }
  }

  void move_to_memory(const Mapping& mapping, std::size_t bytes) override {
    void* copy = ::mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (copy == MAP_FAILED) throw_system_error(errno, "copy", "a removed file");
    std::memcpy(copy, mapping.get(), bytes);
    ::mprotect(copy, bytes, PROT_READ);
    // The kernel swaps the two in one step, so a reader meets one or the other.
    if (::mremap(copy, bytes, bytes, MREMAP_MAYMOVE | MREMAP_FIXED, mapping.get()) == MAP_FAILED) {
      const int error = errno;
      ::munmap(copy, bytes);
      throw_system_error(error, "copy", "a removed file");
    }
  }
};

}  // namespace

void File::write_zeros(std::uint64_t offset, std::uint64_t bytes) {
  // Small writes keep the page cache's folios small, and so later small commits cheap.
  static const std::array<char, std::size_t{16} << 10> zeros{};
  while (bytes > 0) {
    const std::size_t step = std::min<std::uint64_t>(bytes, zeros.size());
    write_bytes(offset, {zeros.data(), step});
    offset += step;
    bytes -= step;
  }
}

FileSystem& FileSystem::system() {
  // Never destroyed: a database in static storage may still use it at exit.
  static FileSystem* const files = new PosixFileSystem;
  return *files;
}

std::string absolute_path(const std::string& path) {
  if (path.starts_with('/')) return path;
  std::array<char, PATH_MAX> directory{};
  if (::getcwd(directory.data(), directory.size()) == nullptr) {
    throw_system_error(errno, "find", "the working directory");
  }
  return directory.data() + ("/" + path);
}

}  // namespace wakedb::detail
