#pragma once

#include <vector>

#include "run.h"

namespace wakedb::bench {

/// The same queries on wakedb's virtual table and on an ordinary table of SQLite.
std::vector<Benchmark> sql_benchmarks();

}  // namespace wakedb::bench
