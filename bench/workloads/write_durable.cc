#include "stopwatch.h"
#include "workloads/workload.h"

namespace wakedb::bench {

Workload write_durable_workload(std::size_t transaction_size) {
  const auto run = [=](benchmark::State& state, Trial& trial, const Settings& settings) {
    Stopwatch stopwatch(state);
    stopwatch.run(settings.changes, [&] {
      const auto updates = trial.model().plan_updates(settings.changes, transaction_size);
      stopwatch.time([&] {
        trial.write(updates, transaction_size);
        trial.engine().settle();
      });
    });
  };
  return {"write_durable_" + std::to_string(transaction_size), run};
}

}  // namespace wakedb::bench
