#include "serve/database_files.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <set>
#include <system_error>

#include "serve/permissions.h"

namespace wakedb::serve {
namespace {

namespace fs = std::filesystem;

bool can_enter(const Account& account, const fs::path& directory) {
  fs::path reached;
  for (const fs::path& name : fs::canonical(directory)) {
    reached /= name;
    if (!has_right(account, Right::search, reached)) return false;
  }
  return true;
}

/// Empty files do not count. They hold no data, and some are locks that only their maker may open.
bool can_read_all(const Account& account, const fs::path& directory) {
  std::set<fs::path> parents;
  constexpr auto options = fs::directory_options::follow_directory_symlink |
                           fs::directory_options::skip_permission_denied;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(directory, options)) {
    try {
      if (!entry.is_regular_file() || entry.file_size() == 0) continue;
      if (!has_right(account, Right::read, entry.path())) return false;
      parents.insert((entry.is_symlink() ? fs::canonical(entry) : entry.path()).parent_path());
    } catch (const std::system_error& error) {
      // A writer or a trim may have just removed it.
      if (error.code() != std::errc::no_such_file_or_directory) throw;
    }
  }
  return !parents.empty() && std::ranges::all_of(parents, [&](const fs::path& parent) {
    return can_enter(account, parent);
  });
}

}  // namespace

DatabaseFiles::DatabaseFiles(const std::string& directory)
    : directory_(::open(directory.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC)) {
  if (!directory_) program::fail_to("open " + directory);
}

bool DatabaseFiles::are_readable_by(uid_t user) const {
  if (user == 0 || user == ::geteuid()) return true;
  try {
    return can_read_all(Account::of(user), "/proc/self/fd/" + std::to_string(directory_.get()));
  } catch (const std::system_error&) {
    return false;
  }
}

}  // namespace wakedb::serve
