#include <benchmark/benchmark.h>

#include <algorithm>
#include <exception>
#include <iostream>
#include <ranges>
#include <stdexcept>
#include <string>
#include <vector>

#include "child.h"
#include "command_line.h"
#include "history/history_benchmarks.h"
#include "history/index_benchmarks.h"
#include "history/sql_benchmarks.h"
#include "report/report.h"
#include "workloads/workload.h"

namespace wakedb::bench {
namespace {

std::vector<EngineKind> engines() {
  std::vector<EngineKind> kinds{wakedb_engine()};
#ifdef WAKEDB_BENCH_SQLITE
  kinds.push_back(sqlite_engine());
#endif
#ifdef WAKEDB_BENCH_ROCKSDB
  kinds.push_back(rocksdb_engine());
#endif
  kinds.push_back(lmdb_engine());
  return kinds;
}

std::vector<Benchmark> all_benchmarks(const Settings& settings) {
  std::vector<Benchmark> all = workload_benchmarks(engines(), settings);
  for (Benchmark& benchmark : history_benchmarks(settings)) all.push_back(std::move(benchmark));
  for (Benchmark& benchmark : index_benchmarks()) all.push_back(std::move(benchmark));
#ifdef WAKEDB_BENCH_SQL
  for (Benchmark& benchmark : sql_benchmarks()) all.push_back(std::move(benchmark));
#endif
  return all;
}

Context context_of(const Settings& settings) {
  Context context{
      {"rows", std::to_string(settings.rows)},
      {"row_size", std::to_string(settings.row_bytes)},
      {"distribution", settings.distribution == Distribution::zipfian ? "zipfian" : "uniform"},
      {"changes", std::to_string(settings.changes)},
      {"gets", std::to_string(settings.gets)},
      {"heartbeat_rows", std::to_string(settings.heartbeat_rows)},
      {"heartbeats", std::to_string(settings.heartbeats)}};
  for (const EngineKind& kind : engines()) context.emplace_back(kind.name, kind.version);
  return context;
}

/// An iteration is a whole run. Google Benchmark's own ways to fix a run's length and to be told
/// its time add suffixes to its name, so its clock is started and stopped along with the run's.
void iterate(benchmark::State& state, const Benchmark& benchmark, const Settings& settings,
             const Workspace& workspace) {
  const auto follow = [&](bool timing) { timing ? state.ResumeTiming() : state.PauseTiming(); };
  while (state.KeepRunning()) {
    follow(false);
    for (const auto& [name, value] : measure(benchmark, settings, workspace, follow)) {
      state.counters[name] = value;
    }
    follow(true);
  }
}

/// Google Benchmark takes the columns of its CSV from the first run, and aborts at any other
/// counter.
class CsvColumns {
 public:
  void check(benchmark::UserCounters& counters) {
    const auto names = std::views::keys(counters);
    if (first_.empty()) first_.assign(names.begin(), names.end());
    if (std::ranges::includes(first_, names)) return;
    counters.clear();
    throw std::runtime_error("CSV has no columns for its counters: use json, or run it alone");
  }

 private:
  std::vector<std::string> first_;
};

/// A run that fails gives no figure, and the others go on. False if any did, or none matched.
bool run_each(const Settings& settings, const Workspace& workspace, bool writes_csv) {
  for (const auto& [name, value] : context_of(settings)) benchmark::AddCustomContext(name, value);
  bool failed = false;
  CsvColumns columns;
  for (const Benchmark& benchmark : all_benchmarks(settings)) {
    benchmark::RegisterBenchmark(benchmark.name.c_str(), [&, benchmark](benchmark::State& state) {
      try {
        iterate(state, benchmark, settings, workspace);
        if (writes_csv) columns.check(state.counters);
      } catch (const std::exception& error) {
        failed = true;
        state.SkipWithError(error.what());
      }
    })->Unit(benchmark::kMillisecond);
  }
  const std::size_t matched = benchmark::RunSpecifiedBenchmarks();
  benchmark::ClearRegisteredBenchmarks();
  benchmark::Shutdown();
  return !failed && matched > 0;
}

int run(int argc, char** argv) {
  auto command_line = parse_command_line(argc, argv);
  if (!command_line) return 0;
  const Settings& settings = command_line->settings;

  // With no least time, a run that ends quickly is not done again.
  std::string no_min_time = "--benchmark_min_time=0";
  std::vector<char*> arguments{argv[0], no_min_time.data()};
  for (std::string& argument : command_line->rest) arguments.push_back(argument.data());
  int count = static_cast<int>(arguments.size());
  benchmark::Initialize(&count, arguments.data());
  if (benchmark::ReportUnrecognizedArguments(count, arguments.data())) return 2;

  if (is_in_memory(settings.directory)) {
    std::cerr << "wakedb-bench: warning: the directory is in memory, where syncs cost nothing; "
                 "choose a disk with --directory\n";
  }
  catch_interrupts();
  const Workspace workspace(settings.directory);
  const bool writes_csv = std::ranges::any_of(
      command_line->rest, [](const std::string& flag) { return flag.ends_with("format=csv"); });
  if (!command_line->report) return run_each(settings, workspace, writes_csv) ? 0 : 1;

  const auto measure_once = [&](const Benchmark& one) { return measure(one, settings, workspace); };
  const bool complete =
      run_report(standard_plan(settings), all_benchmarks(settings), measure_once,
                 {*command_line->report, benchmark::GetBenchmarkFilter(), context_of(settings)});
  return complete ? 0 : 1;
}

}  // namespace
}  // namespace wakedb::bench

int main(int argc, char** argv) {
  try {
    return wakedb::bench::run(argc, argv);
  } catch (const wakedb::bench::Interrupted& interrupted) {
    return 128 + interrupted.signal;
  } catch (const wakedb::bench::UsageError& error) {
    std::cerr << "wakedb-bench: " << error.what() << '\n';
    return 2;
  } catch (const std::exception& error) {
    std::cerr << "wakedb-bench: " << error.what() << '\n';
    return 1;
  }
}
