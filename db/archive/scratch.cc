#include "archive/scratch.h"

#include <fcntl.h>
#include <sys/file.h>

#include <cerrno>
#include <cstdlib>
#include <filesystem>

#include "os/file_system.h"
#include "os/system_error.h"

namespace wakedb::detail::archiving {
namespace {

constexpr std::string_view scratch_prefix = ".wakedb-scratch-";

/// Empty if it cannot be opened, or if another holds the lock.
Descriptor lock_scratch(const std::string& path) {
  Descriptor directory(::open(path.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
  if (directory && ::flock(directory.number(), LOCK_EX | LOCK_NB) == 0) return directory;
  return {};
}

void remove_scratch(const std::string& path) {
  std::error_code ignored;
  std::filesystem::remove_all(path, ignored);
}

std::string folder_holding(const std::string& database) {
  std::filesystem::path path = std::filesystem::path(absolute_path(database)).lexically_normal();
  if (!path.has_filename()) path = path.parent_path();
  return path.parent_path();
}

}  // namespace

Scratch::Scratch(const std::string& parent, const std::string& database) {
  const std::string folder = (parent.empty() ? folder_holding(database) : parent) + "/";
  FileSystem& files = FileSystem::system();
  // Until it is locked, another may take the new directory for a leftover.
  while (!lock_ || !files.status(path_)) {
    path_ = folder + std::string(scratch_prefix) + "XXXXXX";
    if (::mkdtemp(path_.data()) == nullptr) {
      throw_system_error(errno, "make a scratch directory in", folder);
    }
    lock_ = lock_scratch(path_);
    if (!lock_ && errno != EWOULDBLOCK && errno != ENOENT) throw_system_error(errno, "lock", path_);
  }
  for (const std::string& name : files.list(folder)) {
    if (!name.starts_with(scratch_prefix)) continue;
    if (const Descriptor leftover = lock_scratch(folder + name)) remove_scratch(folder + name);
  }
}

Scratch::~Scratch() { remove_scratch(path_); }

}  // namespace wakedb::detail::archiving
