#pragma once

#include <benchmark/benchmark.h>

#include <exception>
#include <functional>
#include <string>

namespace wakedb::bench {

/// A run that throws gives no figure, and sets `failed`. The others go on.
inline void register_run(const std::string& name, bool& failed,
                         const std::function<void(benchmark::State&)>& run) {
  benchmark::RegisterBenchmark(name.c_str(), [run, &failed](benchmark::State& state) {
    try {
      run(state);
    } catch (const std::exception& error) {
      failed = true;
      state.SkipWithError(error.what());
    }
  });
}

}  // namespace wakedb::bench
