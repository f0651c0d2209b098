#pragma once

#include <benchmark/benchmark.h>

#include <chrono>
#include <cstddef>
#include <functional>

namespace wakedb::bench {

/// Runs the timed part of a workload. An iteration is an item: a change or a get.
///
/// Google Benchmark's own ways to fix a run's length and to use real time add suffixes to its name,
/// so this takes each run as one batch, and computes items_per_second itself.
class Stopwatch {
 public:
  explicit Stopwatch(benchmark::State& state) : state_(state) {}

  /// Calls `pass`, which must do `items` items, once; or more often for --benchmark_min_time.
  void run(std::size_t items, const std::function<void()>& pass);

  /// Within a pass, only what is given to this counts.
  void time(const std::function<void()>& work);

 private:
  benchmark::State& state_;
  std::chrono::duration<double> elapsed_{0};
};

}  // namespace wakedb::bench
