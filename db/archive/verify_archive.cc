#include <fmt/format.h>
#include <wakedb/archive.h>

#include "archive/index.h"

namespace wakedb {

std::vector<ArchivedRange> archived_ranges(ArchiveStore& store) {
  const detail::archiving::Index index(store);
  index.require_lines();
  return ranges_of(index.lines);
}

std::vector<ArchivedRange> verify_archive(ArchiveStore& store) {
  detail::archiving::Index index(store);
  std::set<std::string> sound;
  std::set<std::string> suspects;
  while (true) {
    index.require_lines();
    std::set<std::string> bad;
    if (const auto copy = index.lost_copy()) bad.insert(*copy);
    for (const std::string& file : files_of(index.lines)) {
      if (!sound.contains(file)) (index.get(file) ? sound : bad).insert(file);
    }
    if (bad.empty()) return ranges_of(index.lines);
    // An archiver may have joined or pruned them, unless a later index still has them.
    std::erase_if(suspects, [&](const std::string& file) { return !bad.contains(file); });
    if (!suspects.empty()) {
      throw Error(ErrorCode::damaged,
                  fmt::format("these files of the archive are missing or damaged: {}. Remove any "
                              "that are there, and run \"wakedb archive\" to send a new base",
                              fmt::join(suspects, ", ")));
    }
    suspects = std::move(bad);
    index.reload();
  }
}

}  // namespace wakedb
