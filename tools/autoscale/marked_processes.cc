#include "marked_processes.h"

#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "program/arguments.h"

namespace wakedb::autoscale {
namespace {

constexpr std::string_view mark_prefix = "WAKEDB_SERVER=";

}  // namespace

std::vector<std::string> environment_with_mark(std::string_view mark) {
  std::vector<std::string> entries{std::string(mark_prefix).append(mark)};
  for (char** entry = environ; *entry != nullptr; ++entry) {
    if (!std::string_view(*entry).starts_with(mark_prefix)) entries.emplace_back(*entry);
  }
  return entries;
}

std::vector<int> marked_processes(std::string_view mark) {
  const std::string wanted = std::string(mark_prefix).append(mark);
  std::vector<int> ids;
  for (const auto& process : std::filesystem::directory_iterator("/proc")) {
    const auto id = program::parse_whole_number(process.path().filename().string());
    if (!id) continue;
    // It reads as empty for a process that has ended.
    std::ifstream environment(process.path() / "environ");
    for (std::string entry; std::getline(environment, entry, '\0');) {
      if (entry != wanted) continue;
      ids.push_back(static_cast<int>(*id));
      break;
    }
  }
  return ids;
}

}  // namespace wakedb::autoscale
