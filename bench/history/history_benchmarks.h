#pragma once

#include <vector>

#include "run.h"

namespace wakedb::bench {

/// What wakedb alone does with its history, on a short log and on one ten times as long.
std::vector<Benchmark> history_benchmarks(const Settings& settings);

}  // namespace wakedb::bench
