#include "history/pack_plan.h"

#include <algorithm>

namespace wakedb::detail {
namespace {

PackJob job_for(std::span<const LogFile> packs) {
  return {packs.front().start, packs[std::min<std::size_t>(1, packs.size() - 1)].end,
          packs.back().end, packs.front().pack->first_revision};
}

}  // namespace

bool PackLimits::is_enough(std::uint64_t bytes, const PackSummary& pack) const {
  // It bounds the time that one job takes.
  constexpr std::uint64_t most_items = 2'000'000;
  return bytes >= file_bytes || pack.run_bytes >= pack_section_bytes * 2 / 3 ||
         pack.items >= most_items;
}

PackPlan::PackPlan(Segments& log, bool afresh, Place floor_place, const Sieve& sieve,
                   const PackLimits& limits)
    : log_(log),
      floor_place_(floor_place),
      sieve_(sieve),
      limits_(limits),
      listed_(log.packs(afresh)),
      packs_(std::ranges::upper_bound(*listed_, floor_place, {}, &LogFile::end), listed_->end()) {}

std::optional<PackJob> PackPlan::due_job(Place end) const {
  for (const LogFile& pack : packs_) {
    if (sieve_.catches_much_of(pack)) return job_for({&pack, 1});
  }
  if (const auto job = segments_job(end, limits_.unpacked_bytes)) return job;

  // Each pack starts its rows anew, so small ones are joined. One is written again only with as
  // much again of newer log, which keeps down how often any change is.
  constexpr std::size_t least_to_join = 4;
  for (Packs run : small_runs()) {
    std::uint64_t items = 0;
    for (const LogFile& pack : run) items += pack.pack->items;
    for (; run.size() >= least_to_join; run = run.subspan(1)) {
      if (2 * run.front().pack->items <= items) return job_for(run);
      items -= run.front().pack->items;
    }
  }
  return std::nullopt;
}

std::optional<PackJob> PackPlan::any_job(Place sifted, Place end) const {
  for (const LogFile& pack : packs_) {
    if (pack.end > sifted && sieve_.catches_any_of(pack)) return job_for({&pack, 1});
  }
  if (const auto job = segments_job(end, 1)) return job;
  for (const Packs run : small_runs()) {
    if (run.size() > 1) return job_for(run);
  }
  return std::nullopt;
}

std::optional<PackJob> PackPlan::segments_job(Place end, std::uint64_t least_bytes) const {
  const Place start = packs_.empty() ? floor_place_ : packs_.back().end;
  if (end <= start || end - start < least_bytes) return std::nullopt;
  const auto first = log_.containing(start);
  const Place last_end = log_.containing(end)->start;
  if (last_end <= start || last_end - start < least_bytes) return std::nullopt;
  return PackJob{first->start, first->end, last_end,
                 packs_.empty() ? 0 : packs_.back().pack->last_revision + 1};
}

std::vector<PackPlan::Packs> PackPlan::small_runs() const {
  std::vector<Packs> runs;
  for (auto first = packs_.begin(); first != packs_.end();) {
    auto last = first;
    // A damaged pack is not listed, and leaves a gap.
    while (last != packs_.end() && !limits_.is_full(*last) &&
           (last == first || std::prev(last)->end == last->start)) {
      ++last;
    }
    if (last != first) runs.emplace_back(first, last);
    first = std::max(last, std::next(first));
  }
  return runs;
}

}  // namespace wakedb::detail
