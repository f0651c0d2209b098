#include "archive/run_sender.h"

#include <algorithm>
#include <span>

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
  while (join_earlier_runs(cut)) ++cut.run.level;
  cut.run.content_bytes = cut.content.size();
  cut.run.file = index_.put("run", cut.content);
  if (cut.content.size() < small_run_bytes) {
    recent_.emplace(cut.run.file, std::move(cut.content));
  } else {
    recent_.clear();
  }
  line().runs.push_back(std::move(cut.run));
  return true;
}

/// Puts the last runs in front of `cut`, if enough of them are small and of its level.
bool RunSender::join_earlier_runs(LogCut& cut) {
  std::vector<Run>& runs = line().runs;
  if (runs.size() < runs_to_join - 1 || cut.content.size() >= small_run_bytes) return false;
  const auto earlier = std::span(runs).last(runs_to_join - 1);
  const bool are_alike = std::ranges::all_of(earlier, [&](const Run& run) {
    return run.level == cut.run.level && run.content_bytes < small_run_bytes;
  });
  if (!are_alike || line().reach_from(earlier.front().after) != cut.run.after) return false;
  std::string joined;
  for (const Run& run : earlier) {
    auto cached = recent_.extract(run.file);
    const auto content = cached ? std::move(cached.mapped()) : index_.get(run.file);
    if (!content) {
      unreadable.insert(run.file);
      return false;
    }
    joined += *content;
  }
  cut.content.insert(0, joined);
  cut.run.after = earlier.front().after;
  for (const Run& run : earlier) {
    cut.run.earliest_time = std::min(cut.run.earliest_time, run.earliest_time);
  }
  runs.resize(runs.size() - earlier.size());
  return true;
}

}  // namespace wakedb::detail::archiving
