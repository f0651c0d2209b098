#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "figures.h"
#include "settings.h"

namespace wakedb::bench {

/// One of a run's figures, as a report shows it.
struct Quantity {
  std::string figure = figure::rate;
  std::string label = "items a second";
  bool less_is_better = false;
};

/// What a benchmark must reach, as a multiple of the best of its rivals. With no rival, the bounds
/// are of the figure itself.
struct Target {
  std::string subject;
  /// Each is an engine that runs the subject's workload, or a whole WORKLOAD/ENGINE.
  std::vector<std::string> rivals = {};
  std::optional<double> must = {};
  std::optional<double> aim = {};
  Quantity quantity = {};

  /// The rivals' whole names.
  std::vector<std::string> rival_names() const;
};

/// A table with a row for each benchmark.
struct Comparison {
  std::string title;
  std::vector<std::string> benchmarks;
  std::vector<Quantity> columns;
};

/// What a report shows. It runs only the benchmarks that are named here.
struct Plan {
  /// The chart shows these.
  std::vector<Target> speed;
  std::vector<Target> latency_and_memory = {};
  std::vector<Comparison> comparisons = {};
  std::vector<Target> history = {};

  std::set<std::string> benchmarks() const;
};

Plan standard_plan(const Settings& settings);

std::string workload_of(const std::string& benchmark);
std::string engine_of(const std::string& benchmark);

}  // namespace wakedb::bench
