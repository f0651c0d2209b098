#include "stopwatch.h"

namespace wakedb::bench {

void Stopwatch::run(std::size_t items, const std::function<void()>& pass) {
  while (state_.KeepRunningBatch(static_cast<benchmark::IterationCount>(items))) {
    state_.PauseTiming();
    pass();
    state_.ResumeTiming();
  }
  state_.counters["items_per_second"] = static_cast<double>(state_.iterations()) / elapsed_.count();
}

void Stopwatch::time(const std::function<void()>& work) {
  state_.ResumeTiming();
  const auto start = std::chrono::steady_clock::now();
  work();
  elapsed_ += std::chrono::steady_clock::now() - start;
  state_.PauseTiming();
}

}  // namespace wakedb::bench
