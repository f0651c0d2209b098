#include <wakedb/database.h>

#include <thread>

#include "child.h"
#include "items.wakedb.h"
#include "require.h"
#include "trial.h"
#include "workloads/workload.h"

namespace wakedb::bench {
namespace {

constexpr std::size_t busy_transaction_size = 100;

/// Opens the database anew every so often, and gets one row, until it has reached `last`. Sends how
/// many microseconds each time took.
void open_until(Revision last, const std::string& directory, const ItemKey& key,
                const Child::Send& send) {
  for (Revision seen = 0; seen < last;) {
    std::this_thread::sleep_for(std::chrono::milliseconds(250));
    std::optional<Database> database;
    send(std::to_string(microseconds_for([&] {
      database = Database::open(directory, {.read_only = true});
      const Snapshot now = database->snapshot();
      require(now.get(bench_schema::items, view_of(key)).has_value(), "a row is missing");
      seen = now.revision();
    })));
  }
}

}  // namespace

void open_beside_writer_workload(Run& run, const EngineKind& kind) {
  Trial trial(kind, run.settings().with(Table::large_text), run.workspace(), Stage::loaded);
  const auto updates =
      trial.model().plan_heartbeats(10 * run.settings().changes, busy_transaction_size);
  const Revision last = trial.log_start() + batches_in(updates.size(), busy_transaction_size);
  Child opener([&](const Child::Send& send) {
    open_until(last, trial.directory(), trial.model().key(0), send);
  });
  trial.open();
  run.time([&] {
    trial.write(updates, busy_transaction_size);
    return updates.size();
  });
  std::vector<double> microseconds;
  while (const auto message = opener.receive()) microseconds.push_back(std::stod(*message));
  run.record_latencies(std::move(microseconds));
}

}  // namespace wakedb::bench
