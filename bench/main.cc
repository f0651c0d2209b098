#include <benchmark/benchmark.h>

#include <exception>
#include <iostream>
#include <string>
#include <vector>

#include "command_line.h"
#include "engines/engine.h"
#include "history/history_benchmarks.h"
#include "register_run.h"
#include "scratch_directory.h"
#include "trial.h"
#include "workloads/workload.h"

namespace wakedb::bench {
namespace {

std::vector<EngineKind> engines() {
  std::vector<EngineKind> kinds{wakedb_engine(), lmdb_engine()};
#ifdef WAKEDB_BENCH_SQLITE
  kinds.push_back(sqlite_engine());
#endif
#ifdef WAKEDB_BENCH_ROCKSDB
  kinds.push_back(rocksdb_engine());
#endif
  return kinds;
}

std::vector<Workload> workloads() {
  return {write_durable_workload(1), write_durable_workload(10), write_durable_workload(100),
          write_durable_workload(largest_transaction), get_workload()};
}

void register_benchmark(const Workload& workload, const EngineKind& kind, const Settings& settings,
                        bool& failed) {
  register_run(workload.name + "/" + kind.name, failed, [=](benchmark::State& state) {
    Trial trial(kind, settings);
    trial.warm_up();
    workload.run(state, trial, settings);
    trial.check();
  });
}

void add_context(const Settings& settings) {
  benchmark::AddCustomContext("rows", std::to_string(settings.rows));
  benchmark::AddCustomContext("row_size", std::to_string(settings.row_bytes));
  benchmark::AddCustomContext(
      "distribution", settings.distribution == Distribution::zipfian ? "zipfian" : "uniform");
  for (const EngineKind& kind : engines()) {
    benchmark::AddCustomContext(kind.name + "_version", kind.version);
  }
}

int run(int argc, char** argv) {
  auto command_line = parse_command_line(argc, argv);
  if (!command_line) return 0;
  const Settings& settings = command_line->settings;

  // With no least time, a run that ends quickly is not done again with more items.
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
  add_context(settings);
  bool failed = false;
  for (const Workload& workload : workloads()) {
    for (const EngineKind& kind : engines()) register_benchmark(workload, kind, settings, failed);
  }
  register_history_benchmarks(settings, failed);
  const std::size_t matched = benchmark::RunSpecifiedBenchmarks();
  benchmark::ClearRegisteredBenchmarks();
  benchmark::Shutdown();
  return failed || matched == 0 ? 1 : 0;
}

}  // namespace
}  // namespace wakedb::bench

int main(int argc, char** argv) {
  try {
    return wakedb::bench::run(argc, argv);
  } catch (const wakedb::bench::UsageError& error) {
    std::cerr << "wakedb-bench: " << error.what() << '\n';
    return 2;
  } catch (const std::exception& error) {
    std::cerr << "wakedb-bench: " << error.what() << '\n';
    return 1;
  }
}
