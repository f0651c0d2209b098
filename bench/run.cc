#include "run.h"

#include <fmt/format.h>

#include <algorithm>
#include <ctime>

#include "child.h"
#include "statistics.h"

namespace wakedb::bench {

void Run::time(const std::function<std::size_t()>& work) {
  listener_(true);
  const std::clock_t cpu_start = std::clock();
  real_microseconds_ += microseconds_for([&] { items_ += static_cast<double>(work()); });
  cpu_microseconds_ += 1e6 * static_cast<double>(std::clock() - cpu_start) / CLOCKS_PER_SEC;
  listener_(false);
  record(figure::rate, 1e6 * items_ / real_microseconds_);
  record(figure::cpu, cpu_microseconds_ / items_);
}

void Run::record_growth(const std::string& name, std::uint64_t before, std::uint64_t after,
                        std::size_t changes) {
  const double growth = static_cast<double>(after) - static_cast<double>(before);
  record(name, growth / static_cast<double>(changes));
}

void Run::record_latencies(std::vector<double> microseconds) {
  std::ranges::sort(microseconds);
  record(figure::p50, percentile(microseconds, 500));
  record(figure::p99, percentile(microseconds, 990));
  record(figure::p999, percentile(microseconds, 999));
  record(figure::worst, microseconds.back());
}

Figures measure(const Benchmark& benchmark, const Settings& settings, const Workspace& workspace,
                const TimingListener& listener) {
  workspace.clear_scratch();
  Child child([&](const Child::Send& send) {
    Run run(settings, workspace, [&](bool timing) { send(timing ? "start" : "stop"); });
    benchmark.body(run);
    for (const auto& [name, value] : run.figures()) send(fmt::format("{}={}", name, value));
  });

  Figures figures;
  while (const auto message = child.receive()) {
    if (const std::size_t equals = message->find('='); equals != std::string::npos) {
      figures[message->substr(0, equals)] = std::stod(message->substr(equals + 1));
    } else if (listener) {
      listener(*message == "start");
    }
  }
  return figures;
}

}  // namespace wakedb::bench
