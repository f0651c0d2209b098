#pragma once

#include <benchmark/benchmark.h>

#include <cstddef>
#include <functional>
#include <string>

#include "settings.h"
#include "trial.h"

namespace wakedb::bench {

struct Workload {
  std::string name;
  /// Runs on a loaded, warm database, and reports to the state. The caller checks the database.
  std::function<void(benchmark::State&, Trial&, const Settings&)> run;
};

Workload write_durable_workload(std::size_t transaction_size);
Workload get_workload();

}  // namespace wakedb::bench
