#pragma once

#include <cstdint>
#include <functional>
#include <string>

namespace wakedb::bench {

/// A new directory inside `parent` for all the program's files. It is removed when this object
/// ends. The processes of runs share it, one run at a time.
class Workspace {
 public:
  explicit Workspace(const std::string& parent);
  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;
  ~Workspace();

  /// The directory `name`, which lasts from run to run. The first call has `fill` fill it, in a
  /// process of its own, so that it leaves no heap or thread in the caller's.
  std::string keep(const std::string& name,
                   const std::function<void(const std::string& directory)>& fill) const;

  /// A new, empty directory, which lasts until clear_scratch().
  std::string make_scratch() const;
  void clear_scratch() const;

  /// Writes out all that is dirty on the file system, so that what comes next does not pay for it.
  void sync() const;

 private:
  std::string path_;
};

/// Whether `directory` is on a file system in memory, where a sync costs nothing.
bool is_in_memory(const std::string& directory);

void copy_contents(const std::string& from_directory, const std::string& to_directory);

/// The total length of the files under `directory`.
std::uint64_t bytes_under(const std::string& directory);

}  // namespace wakedb::bench
