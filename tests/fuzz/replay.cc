// Stands in for libFuzzer in an ordinary build: runs a target on each file of a folder. A file
// whose name begins with "good_" must be accepted, and any other refused.

#include <fmt/format.h>

#include <exception>
#include <filesystem>
#include <set>

#include "fuzz/target.h"
#include "support/files.h"

namespace {

bool replay(const std::filesystem::path& folder) {
  const std::set<std::filesystem::path> files(std::filesystem::directory_iterator(folder), {});
  bool passed = !files.empty();
  for (const std::filesystem::path& file : files) {
    fmt::print(stderr, "{}\n", file.string());
    const bool accepted = wakedb::fuzz::try_input(wakedb::testing::read_file(file));
    if (accepted == file.filename().string().starts_with("good_")) continue;
    fmt::print(stderr, "  FAILED: it was {}\n", accepted ? "accepted" : "refused");
    passed = false;
  }
  return passed;
}

}  // namespace

int main(int count, char** arguments) {
  try {
    return count == 2 && replay(arguments[1]) ? 0 : 1;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "  FAILED: it threw: %s\n", error.what());
    return 1;
  }
}
