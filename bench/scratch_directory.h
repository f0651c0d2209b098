#pragma once

#include <string>

namespace wakedb::bench {

/// A new directory inside `parent`, which is removed with what it holds when this object ends.
class ScratchDirectory {
 public:
  explicit ScratchDirectory(const std::string& parent);
  ScratchDirectory(const ScratchDirectory&) = delete;
  ScratchDirectory& operator=(const ScratchDirectory&) = delete;
  ~ScratchDirectory();

  const std::string& path() const { return path_; }

 private:
  std::string path_;
};

/// Whether `directory` is on a file system in memory, where a sync costs nothing.
bool is_in_memory(const std::string& directory);

/// Writes out all that is dirty on the file system of `directory`.
void sync_file_system(const std::string& directory);

}  // namespace wakedb::bench
