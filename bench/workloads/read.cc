#include <fmt/format.h>

#include <algorithm>
#include <future>
#include <numeric>
#include <thread>

#include "require.h"
#include "trial.h"
#include "workloads/workload.h"

namespace wakedb::bench {
namespace {

constexpr std::size_t gets_per_round = 50'000;
constexpr std::size_t owners_per_round = 1000;

// The writer that gets run beside keeps one pace in every engine, or a fast one would be punished.
constexpr std::size_t paced_transaction_size = 100;
constexpr std::chrono::milliseconds paced_interval{10};
/// It has every fourth row to itself, so that the reader knows what each get must give.
constexpr std::size_t writer_stride = 4;

bool is_done(const std::future<void>& work) {
  return work.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
}

/// Fails the run if the overlay is far from half full.
void record_overlay(Run& run, Engine& engine) {
  const auto unfolded_bytes = engine.unfolded_bytes();
  if (!unfolded_bytes) return;
  const double fill = static_cast<double>(*unfolded_bytes) / static_cast<double>(fold_bytes);
  if (fill < 0.35 || fill > 0.75) {
    throw std::runtime_error(fmt::format("the overlay was {:.0f}% full, not half", 100 * fill));
  }
  run.record("overlay_fill", fill);
}

/// Prepares a round, untimed, and returns its reads, which return how many rows they read.
using PlanRound = std::function<std::function<std::size_t()>(Trial&)>;

/// Times rounds until they have read `rows`, after a scan, a get of each row and `warm_rounds`,
/// which fill the caches.
void time_rounds(Run& run, const EngineKind& kind, std::size_t rows, std::size_t warm_rounds,
                 const PlanRound& plan) {
  Trial trial(kind, run.settings(), run.workspace(), Stage::unfolded);
  trial.open();
  trial.engine().favour_reads(false);
  trial.scan();
  // wakedb would empty its overlay if left idle.
  const auto stay_busy = [&] { trial.write(trial.model().plan_updates(1, 1), 1); };
  for (std::size_t first = 0; first < trial.model().rows(); first += gets_per_round) {
    stay_busy();
    Lookups each_row;
    const std::size_t end = std::min(first + gets_per_round, trial.model().rows());
    for (std::size_t row = first; row < end; ++row) each_row.add(trial.model(), row);
    trial.read(each_row);
  }
  const auto next_round = [&] {
    stay_busy();
    return plan(trial);
  };
  for (std::size_t round = 0; round < warm_rounds; ++round) next_round()();
  for (std::size_t done = 0; done < rows;) {
    const auto reads = next_round();
    run.time([&] {
      const std::size_t read = reads();
      done += read;
      return read;
    });
  }
  record_overlay(run, trial.engine());
}

/// Draws rows, but none whose number is a multiple of `shunned_stride`, unless that is 0.
Lookups draw_lookups(Model& model, std::size_t count, std::size_t shunned_stride = 0) {
  Lookups lookups;
  while (lookups.keys.size() < count) {
    const std::size_t row = model.pick_row();
    if (shunned_stride == 0 || row % shunned_stride != 0) lookups.add(model, row);
  }
  return lookups;
}

void write_at_pace(Engine& engine, const std::vector<Update>& updates) {
  auto due = std::chrono::steady_clock::now();
  for_each_batch(updates, paced_transaction_size, [&](auto batch) {
    engine.update(batch);
    std::this_thread::sleep_until(due += paced_interval);
  });
}

}  // namespace

void get_workload(Run& run, const EngineKind& kind) {
  const std::size_t gets = run.settings().gets;
  time_rounds(run, kind, gets, 1, [&](Trial& trial) {
    return [&trial, lookups = draw_lookups(trial.model(), std::min(gets_per_round, gets))] {
      trial.read(lookups);
      return lookups.keys.size();
    };
  });
}

// Most rows are read once at most, so what an engine remembers of earlier gets helps little.
void first_get_workload(Run& run, const EngineKind& kind) {
  Trial trial(kind, run.settings().with(Table::large_text), run.workspace(), Stage::loaded);
  const Lookups lookups = draw_lookups(trial.model(), run.settings().gets);
  trial.open();
  trial.engine().favour_reads(false);
  trial.scan();
  run.time([&] {
    trial.read(lookups);
    return lookups.keys.size();
  });
}

void scan_workload(Run& run, const EngineKind& kind) {
  time_rounds(run, kind, run.settings().sequential_reads(), 0, [](Trial& trial) {
    return [&trial, expected = trial.model().all_rows()] {
      require(trial.engine().scan() == expected, "a scan returned wrong rows");
      return expected.count;
    };
  });
}

void index_scan_workload(Run& run, const EngineKind& kind) {
  std::vector<std::uint64_t> all_owners(owner_count);
  std::iota(all_owners.begin(), all_owners.end(), 0);
  std::mt19937_64 random(1);
  time_rounds(run, kind, run.settings().gets, 2, [&](Trial& trial) {
    std::ranges::shuffle(all_owners, random);
    const std::vector owners(all_owners.begin(), all_owners.begin() + owners_per_round);
    Glances expected;
    for (const std::uint64_t owner : owners) expected.add(trial.model().rows_of(owner));
    return [&trial, owners, expected] {
      Glances found;
      for_each_batch(owners, gets_per_snapshot,
                     [&](auto batch) { found.add(trial.engine().index_scan(batch)); });
      require(found == expected, "an index scan returned wrong rows");
      return found.count;
    };
  });
}

void get_beside_writer_workload(Run& run, const EngineKind& kind) {
  const Settings& settings = run.settings();
  Trial trial(kind, settings, run.workspace(), Stage::unfolded);
  // In short rounds, so that the reader stops soon after the writer.
  std::vector<Lookups> rounds(batches_in(settings.gets, 10 * gets_per_snapshot));
  for (Lookups& round : rounds) {
    round = draw_lookups(trial.model(), 10 * gets_per_snapshot, writer_stride);
  }
  // By default these take wakedb through one fold.
  const auto updates = trial.model().plan_updates(batches_in(settings.changes, 5),
                                                  paced_transaction_size, writer_stride);
  trial.open();
  const std::unique_ptr<Engine> writer = trial.engine().connect();
  for (Engine* handle : {&trial.engine(), writer.get()}) handle->favour_reads(true);
  trial.engine().scan();

  run.time([&] {
    auto writing = std::async(std::launch::async, [&] { write_at_pace(*writer, updates); });
    std::size_t gets = 0;
    for (std::size_t i = 0; i == 0 || !is_done(writing); ++i) {
      const Lookups& round = rounds[i % rounds.size()];
      trial.read(round);
      gets += round.keys.size();
    }
    writing.get();
    return gets;
  });
  trial.check();
}

void open_after_kill_workload(Run& run, const EngineKind& kind) {
  Trial trial(kind, run.settings(), run.workspace(), Stage::unfolded);
  const Lookups first = draw_lookups(trial.model(), 1);
  run.time([&] {
    trial.open();
    trial.read(first);
    return 1;
  });
  run.record(figure::open_time, 1000 / run.figures().at(figure::rate));
  trial.check();
}

}  // namespace wakedb::bench
