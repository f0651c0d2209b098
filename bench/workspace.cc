#include "workspace.h"

#include <dirent.h>
#include <linux/magic.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <memory>

#include "child.h"
#include "require.h"

namespace wakedb::bench {
namespace {

namespace fs = std::filesystem;

// The path is absolute, since SQLite would take a relative one that starts with "file:" for a URI.
std::string make_directory_in(const std::string& parent) {
  const std::string fault = "cannot write in " + parent;
  std::string path = fs::absolute(parent) / "wakedb-bench-XXXXXX";
  require_call(::mkdtemp(path.data()) != nullptr, fault.c_str());
  return path;
}

// The kernel caches large writes in large units, which would make an engine's small writes slow.
void copy_by_pages(const fs::path& from, const fs::path& to) {
  std::ifstream source(from, std::ios::binary);
  std::ofstream copy(to, std::ios::binary);
  std::array<char, 4096> page{};
  while (source.read(page.data(), page.size()).gcount() > 0 && copy) {
    copy.write(page.data(), source.gcount()).flush();
  }
  require_call(source.eof() && copy.good(), "cannot copy a database");
}

}  // namespace

Workspace::Workspace(const std::string& parent) : path_(make_directory_in(parent)) {}

Workspace::~Workspace() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

std::string Workspace::keep(const std::string& name,
                            const std::function<void(const std::string&)>& fill) const {
  std::string kept = path_ + "/" + name;
  if (!fs::exists(kept)) {
    const std::string unfinished = make_scratch();
    Child([&](const Child::Send&) { fill(unfinished); }).wait();
    fs::rename(unfinished, kept);
  }
  return kept;
}

std::string Workspace::make_scratch() const {
  fs::create_directory(path_ + "/scratch");
  return make_directory_in(path_ + "/scratch");
}

void Workspace::clear_scratch() const { fs::remove_all(path_ + "/scratch"); }

void Workspace::sync() const {
  const auto close = [](DIR* stream) { ::closedir(stream); };
  const std::unique_ptr<DIR, decltype(close)> stream(::opendir(path_.c_str()));
  require_call(stream && ::syncfs(::dirfd(stream.get())) == 0, "cannot sync the file system");
}

bool is_in_memory(const std::string& directory) {
  struct statfs status = {};
  return ::statfs(directory.c_str(), &status) == 0 &&
         (status.f_type == TMPFS_MAGIC || status.f_type == RAMFS_MAGIC);
}

void copy_contents(const std::string& from_directory, const std::string& to_directory) {
  for (const fs::directory_entry& entry : fs::directory_iterator(from_directory)) {
    const fs::path copy = to_directory / entry.path().filename();
    if (entry.is_directory()) {
      fs::create_directory(copy, entry.path());
      copy_contents(entry.path(), copy);
    } else {
      copy_by_pages(entry.path(), copy);
    }
  }
}

std::uint64_t bytes_under(const std::string& directory) {
  std::uint64_t total = 0;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(directory)) {
    // A directory has no length, and an engine may remove a file at any moment.
    std::error_code no_length;
    const std::uint64_t bytes = entry.file_size(no_length);
    if (!no_length) total += bytes;
  }
  return total;
}

}  // namespace wakedb::bench
