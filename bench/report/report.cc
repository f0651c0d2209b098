#include "report/report.h"

#include <fmt/format.h>
#include <regex.h>

#include <algorithm>
#include <fstream>
#include <iostream>

#include "report/chart.h"
#include "report/tables.h"
#include "require.h"

namespace wakedb::bench {
namespace {

/// As Google Benchmark reads a filter: an extended regular expression, which a leading '-' negates.
bool matches(const std::string& filter, const std::string& name) {
  if (filter.empty() || filter == "all") return true;
  const bool negated = filter.starts_with('-');
  regex_t pattern;
  if (::regcomp(&pattern, filter.substr(negated ? 1 : 0).c_str(), REG_EXTENDED | REG_NOSUB) != 0) {
    throw UsageError("--benchmark_filter is not a regular expression");
  }
  const bool found = ::regexec(&pattern, name.c_str(), 0, nullptr, 0) == 0;
  ::regfree(&pattern);
  return found != negated;
}

std::string describe(const Context& context) {
  std::string text;
  for (const auto& [name, value] : context) {
    text += fmt::format("{}{} {}", text.empty() ? "" : ", ", name, value);
  }
  return text;
}

/// False if a run failed.
bool measure_all(const std::vector<Benchmark>& runs,
                 const std::function<Figures(const Benchmark&)>& measure, Results& results) {
  bool complete = true;
  std::size_t begun = 0;
  for (const Benchmark& benchmark : runs) {
    std::cerr << fmt::format("[{:3}/{}] {:30}", ++begun, runs.size(), benchmark.name);
    try {
      Figures figures;
      const double seconds = microseconds_for([&] { figures = measure(benchmark); }) / 1e6;
      results.add(benchmark.name, figures);
      std::cerr << fmt::format("{:>6} a second, in {:.1f} s\n", brief(figures[figure::rate]),
                               seconds);
    } catch (const std::exception& error) {
      complete = false;
      std::cerr << "failed: " << error.what() << '\n';
    }
  }
  return complete;
}

}  // namespace

std::vector<Benchmark> schedule_runs(const Plan& plan, const std::vector<Benchmark>& benchmarks,
                                     const std::string& filter, std::size_t repetitions) {
  const std::set<std::string> needed = plan.benchmarks();
  std::vector<std::vector<Benchmark>> workloads;
  for (const Benchmark& benchmark : benchmarks) {
    if (!needed.contains(benchmark.name) || !matches(filter, benchmark.name)) continue;
    if (workloads.empty() || workload_of(workloads.back()[0].name) != workload_of(benchmark.name)) {
      workloads.emplace_back();
    }
    workloads.back().push_back(benchmark);
  }
  std::vector<Benchmark> runs;
  for (std::size_t repetition = 0; repetition < repetitions; ++repetition) {
    for (std::vector<Benchmark>& engines : workloads) {
      runs.insert(runs.end(), engines.begin(), engines.end());
      std::ranges::rotate(engines, engines.begin() + 1);
    }
  }
  return runs;
}

bool run_report(const Plan& plan, const std::vector<Benchmark>& benchmarks,
                const std::function<Figures(const Benchmark&)>& measure,
                const ReportRequest& request) {
  const ReportSettings& settings = request.settings;
  const auto runs = schedule_runs(plan, benchmarks, request.filter, settings.repetitions);
  require(!runs.empty(), "the filter matches no benchmark of the report");
  // A wrong path should show now, and not after all the runs. An earlier chart stays until then.
  const std::string cannot_write = "cannot write " + settings.chart_path;
  require_call(std::ofstream(settings.chart_path, std::ios::app).good(), cannot_write.c_str());

  Results results;
  const bool complete = measure_all(runs, measure, results);

  const std::string method =
      settings.repetitions == 1
          ? "One run of each"
          : fmt::format("Medians of {} interleaved runs, with the lowest and highest",
                        settings.repetitions);
  std::cout << fmt::format("{}.\nWith {}.\n", method, describe(request.context))
            << markdown_tables(plan, results) << std::flush;
  std::ofstream chart(settings.chart_path);
  chart << svg_chart(plan.speed, results, method + ". Each panel has its own scale.");
  require_call(chart.flush().good(), cannot_write.c_str());
  std::cerr << "\nThe chart is in " << settings.chart_path << '\n';
  return complete;
}

}  // namespace wakedb::bench
