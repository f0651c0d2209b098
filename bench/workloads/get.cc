#include <fmt/core.h>
#include <wakedb/options.h>

#include <algorithm>
#include <stdexcept>

#include "stopwatch.h"
#include "workloads/workload.h"

namespace wakedb::bench {
namespace {

constexpr std::size_t gets_per_round = 50'000;

/// How much log wakedb lets gather before it starts a fold.
constexpr std::uint64_t fold_bytes = Options().max_unfolded_bytes / 2;
/// Small beside a log segment, since the end of one that a record does not fit counts as unfolded.
constexpr std::size_t filling_transaction_bytes = std::size_t{512} << 10;

/// The count comes from the settings alone, so that every engine gets the same updates.
void half_fill_overlay(Trial& trial, const Settings& settings) {
  const std::size_t change_bytes = settings.logged_change_bytes();
  const std::size_t transaction_size =
      std::min(largest_transaction, filling_transaction_bytes / change_bytes);
  const std::size_t count = fold_bytes / 2 / change_bytes;
  trial.write(trial.model().plan_updates(count, transaction_size), transaction_size);
}

/// Fails the run if its gets met an overlay that was far from half full.
void report_overlay(benchmark::State& state, Engine& engine) {
  const auto unfolded_bytes = engine.unfolded_bytes();
  if (!unfolded_bytes) return;
  const double fill = static_cast<double>(*unfolded_bytes) / fold_bytes;
  if (fill < 0.35 || fill > 0.75) {
    throw std::runtime_error(fmt::format("the overlay was {:.0f}% full, not half", 100 * fill));
  }
  state.counters["overlay_fill"] = fill;
}

/// A round begins with one update, because wakedb would empty its overlay if left idle.
Lookups begin_round(Trial& trial, std::size_t gets) {
  Model& model = trial.model();
  trial.write(model.plan_updates(1, 1), 1);
  Lookups lookups;
  while (lookups.keys.size() < gets) lookups.add(model, model.pick_row());
  return lookups;
}

void run(benchmark::State& state, Trial& trial, const Settings& settings) {
  half_fill_overlay(trial, settings);
  // One round goes untimed, to bring in the pages that those updates wrote.
  trial.read(begin_round(trial, std::min(gets_per_round, settings.gets)));

  Stopwatch stopwatch(state);
  stopwatch.run(settings.gets, [&] {
    for (std::size_t done = 0; done < settings.gets; done += gets_per_round) {
      const Lookups lookups = begin_round(trial, std::min(gets_per_round, settings.gets - done));
      stopwatch.time([&] { trial.read(lookups); });
    }
  });
  report_overlay(state, trial.engine());
}

}  // namespace

Workload get_workload() { return {"get", run}; }

}  // namespace wakedb::bench
