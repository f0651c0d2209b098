#pragma once

#include <vector>

#include "run.h"

namespace wakedb::bench {

/// What adding and dropping an index costs a writer, on a table and on one ten times as large.
std::vector<Benchmark> index_benchmarks();

}  // namespace wakedb::bench
