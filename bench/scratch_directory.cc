#include "scratch_directory.h"

#include <dirent.h>
#include <linux/magic.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <memory>
#include <system_error>

namespace wakedb::bench {

// The path is absolute, since SQLite would take a relative one that starts with "file:" for a URI.
ScratchDirectory::ScratchDirectory(const std::string& parent)
    : path_(std::filesystem::absolute(parent) / "wakedb-bench-XXXXXX") {
  if (::mkdtemp(path_.data()) == nullptr) {
    throw std::system_error(errno, std::generic_category(), "cannot write in " + parent);
  }
}

ScratchDirectory::~ScratchDirectory() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

bool is_in_memory(const std::string& directory) {
  struct statfs status = {};
  return ::statfs(directory.c_str(), &status) == 0 &&
         (status.f_type == TMPFS_MAGIC || status.f_type == RAMFS_MAGIC);
}

void sync_file_system(const std::string& directory) {
  const auto close = [](DIR* stream) { ::closedir(stream); };
  const std::unique_ptr<DIR, decltype(close)> stream(::opendir(directory.c_str()));
  if (!stream || ::syncfs(::dirfd(stream.get())) != 0) {
    throw std::system_error(errno, std::generic_category(), "cannot sync " + directory);
  }
}

}  // namespace wakedb::bench
