#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace wakedb::testing {

/// A new directory, removed with all that it holds when this object is destroyed.
class TempDirectory {
 public:
  TempDirectory();
  ~TempDirectory();
  TempDirectory(const TempDirectory&) = delete;
  TempDirectory& operator=(const TempDirectory&) = delete;

  const std::string& path() const { return path_; }
  std::string operator/(std::string_view name) const { return path_ + "/" + std::string(name); }

 private:
  std::string path_;
};

/// Has later temporary directories made in memory where the machine allows, for tests to which real
/// syncs add nothing.
void keep_temporary_files_in_memory();

/// The path of a file under tests/data.
std::string data_path(std::string_view name);

std::string read_file(const std::string& path);
std::vector<std::string> read_lines(const std::string& path);
void write_file(const std::string& path, std::string_view content);

}  // namespace wakedb::testing
