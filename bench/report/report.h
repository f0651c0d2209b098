#pragma once

#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "command_line.h"
#include "report/plan.h"
#include "run.h"

namespace wakedb::bench {

/// The settings and versions that the figures depend on, by name.
using Context = std::vector<std::pair<std::string, std::string>>;

struct ReportRequest {
  ReportSettings settings;
  /// As for --benchmark_filter.
  std::string filter;
  Context context;
};

/// The runs of a report, in order. Each repetition goes through the workloads once, with a
/// workload's engines side by side and a different one first. Throws UsageError at a bad filter.
std::vector<Benchmark> schedule_runs(const Plan& plan, const std::vector<Benchmark>& benchmarks,
                                     const std::string& filter, std::size_t repetitions);

/// Does the runs, with progress on standard error, then prints the tables and writes the chart.
/// False if a run failed. Throws if there is none to do.
bool run_report(const Plan& plan, const std::vector<Benchmark>& benchmarks,
                const std::function<Figures(const Benchmark&)>& measure,
                const ReportRequest& request);

}  // namespace wakedb::bench
