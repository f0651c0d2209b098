#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "figures.h"
#include "settings.h"
#include "workspace.h"

namespace wakedb::bench {

using Microseconds = std::chrono::duration<double, std::micro>;

/// Told when a timed stretch begins (true) and ends.
using TimingListener = std::function<void(bool)>;

template <typename Work>
double microseconds_for(const Work& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return Microseconds(std::chrono::steady_clock::now() - start).count();
}

/// One run of a benchmark, as its workload sees it.
class Run {
 public:
  Run(const Settings& settings, const Workspace& workspace, TimingListener listener)
      : settings_(settings), workspace_(workspace), listener_(std::move(listener)) {}

  const Settings& settings() const { return settings_; }
  const Workspace& workspace() const { return workspace_; }

  /// Times `work`, which returns how many items it did. Such stretches add up to the run's rate.
  void time(const std::function<std::size_t()>& work);

  void record(const std::string& name, double value) { figures_[name] = value; }
  /// Records how much a size grew for each of so many changes.
  void record_growth(const std::string& name, std::uint64_t before, std::uint64_t after,
                     std::size_t changes);
  void record_latencies(std::vector<double> microseconds);
  const Figures& figures() const { return figures_; }

 private:
  const Settings& settings_;
  const Workspace& workspace_;
  TimingListener listener_;
  Figures figures_;
  double items_ = 0;
  double real_microseconds_ = 0;
  double cpu_microseconds_ = 0;
};

struct Benchmark {
  /// WORKLOAD/ENGINE.
  std::string name;
  /// Throws if the engine fails, or gives a wrong answer.
  std::function<void(Run&)> body;
};

/// Runs it once, in a new process, so that no run inherits another's heap, threads or caches. The
/// caller must have one thread. Throws std::runtime_error if the run fails.
Figures measure(const Benchmark& benchmark, const Settings& settings, const Workspace& workspace,
                const TimingListener& listener = {});

}  // namespace wakedb::bench
