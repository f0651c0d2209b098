#include "archive/run_sender.h"

#include <algorithm>
#include <span>

#include "archive/line_files.h"
#include "archive/run_frame.h"

namespace wakedb::detail::archiving {
namespace {

constexpr std::size_t runs_to_join = 8;
constexpr std::uint64_t small_run_bytes = std::uint64_t{1} << 20;

}  // namespace

bool RunSender::send(LogCut cut) {
  if (cut.tip == line().tip && cut.tail == line().tail) return false;
  line().tip = cut.tip;
  line().tail = std::move(cut.tail);
  if (cut.content.empty()) return true;
  std::uint64_t level = 0;
  while (join_earlier_runs(cut.content, level)) ++level;
  line().runs.push_back(store_run(index_, cut.content, level));
  if (cut.content.size() < small_run_bytes) {
    recent_.emplace(line().runs.back().file, std::move(cut.content));
  } else {
    recent_.clear();
  }
  return true;
}

/// Puts the last runs in front of `content`, if enough of them are small and of its level.
bool RunSender::join_earlier_runs(std::string& content, std::uint64_t level) {
  std::vector<Run>& runs = line().runs;
  if (runs.size() < runs_to_join - 1 || content.size() >= small_run_bytes) return false;
  const auto earlier = std::span(runs).last(runs_to_join - 1);
  const bool are_alike = std::ranges::all_of(earlier, [&](const Run& run) {
    return run.level == level && run.content_bytes < small_run_bytes;
  });
  Fields frames(content);
  const Revision after = RunFrame::read(frames).revision - 1;
  if (!are_alike || line().reach_from(earlier.front().after) != after) return false;
  std::string joined;
  for (const Run& run : earlier) {
    auto cached = recent_.extract(run.file);
    const auto part = cached ? std::move(cached.mapped()) : index_.get(run.file);
    if (!part) {
      unreadable.insert(run.file);
      return false;
    }
    joined += *part;
  }
  content.insert(0, joined);
  runs.resize(runs.size() - earlier.size());
  return true;
}

}  // namespace wakedb::detail::archiving
