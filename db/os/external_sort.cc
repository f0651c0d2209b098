#include <wakedb/detail/external_sort.h>

#include <algorithm>
#include <deque>
#include <queue>
#include <utility>

namespace wakedb::detail {
namespace {

// Merging takes a buffer for each run, so this many are merged into one.
constexpr std::size_t most_runs = 512;

}  // namespace

ExternalSort::ExternalSort(std::string directory, std::size_t memory_bytes)
    : directory_(std::move(directory)), memory_bytes_(memory_bytes) {}

void ExternalSort::add(std::string_view record) {
  held_.emplace_back(record);
  held_bytes_ += sizeof(std::string) + record.size();
  if (held_bytes_ < memory_bytes_) return;
  write_run();
  if (run_ends_.size() < most_runs) return;
  auto merged = std::make_unique<Spool>(directory_);
  merge_runs([&](std::string_view next) { merged->append(next); });
  runs_ = std::move(merged);
  run_ends_ = {runs_->end()};
}

void ExternalSort::for_each(const std::function<void(std::string_view)>& visit) {
  if (!runs_) {
    std::ranges::sort(held_);
    for (const std::string& record : held_) visit(record);
    return;
  }
  write_run();
  held_.shrink_to_fit();
  merge_runs(visit);
}

void ExternalSort::write_run() {
  if (!runs_) runs_ = std::make_unique<Spool>(directory_);
  std::ranges::sort(held_);
  for (const std::string& record : held_) runs_->append(record);
  run_ends_.push_back(runs_->end());
  held_.clear();
  held_bytes_ = 0;
}

void ExternalSort::merge_runs(const std::function<void(std::string_view)>& visit) {
  using Head = std::pair<std::string_view, std::size_t>;
  std::deque<Spool::Cursor> cursors;
  std::priority_queue<Head, std::vector<Head>, std::greater<>> heads;
  const auto advance = [&](std::size_t run) {
    if (const auto record = cursors[run].next()) heads.emplace(*record, run);
  };
  for (std::size_t run = 0; run < run_ends_.size(); ++run) {
    cursors.emplace_back(*runs_, run == 0 ? 0 : run_ends_[run - 1], run_ends_[run]);
    advance(run);
  }
  while (!heads.empty()) {
    const auto [record, run] = heads.top();
    heads.pop();
    visit(record);
    advance(run);
  }
}

}  // namespace wakedb::detail
