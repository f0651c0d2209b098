#include <wakedb/admin.h>
#include <wakedb/consumer.h>
#include <wakedb/reconciler.h>

#include "engines/item_view.h"
#include "engines/unpacked_log.h"
#include "require.h"
#include "trial.h"
#include "workloads/workload.h"

namespace wakedb::bench {
namespace {

using bench_schema::items;

/// Times passes over a log, after one that maps its pages.
void time_passes(Run& run, const std::function<void()>& pass) {
  const Settings& settings = run.settings();
  const std::size_t passes = batches_in(settings.sequential_reads(), settings.changes);
  pass();
  run.time([&] {
    for (std::size_t i = 0; i < passes; ++i) pass();
    return passes * settings.changes;
  });
}

}  // namespace

void replay_workload(Run& run, const EngineKind& kind) {
  Trial trial(kind, run.settings(), run.workspace(), Stage::logged);
  trial.open();
  time_passes(run, [&] { trial.replay(); });
}

void events_workload(Run& run, const EngineKind& kind) {
  Trial trial(kind, run.settings(), run.workspace(), Stage::logged);
  const Database database = Database::open(trial.directory(), without_packing());
  require_unpacked(database, 2 * run.settings().row_bytes * run.settings().changes);
  const Wait no_wait = Wait::none();
  time_passes(run, [&] {
    Subscription feed = subscribe(
        database, {.topics = {TopicFilter("Item", "1")}, .start = Start::after(trial.log_start())});
    Glances seen;
    while (const MaybeBatch batch = feed.next(no_wait)) {
      for (const Event& event : *batch) seen.add(to_item(event.after(items).value()));
    }
    require(seen == trial.model().odd_changes(), "a subscription gave wrong events");
  });
}

// The consumer counts the events in one row of its own, and stops before its own changes.
void consume_workload(Run& run, const EngineKind& kind) {
  const std::string directory = run.workspace().make_scratch();
  const std::unique_ptr<Engine> engine = kind.open(directory, Commits::pipelined);
  const Model model(run.settings());
  for_each_batch(model.items(), 1, [&](auto row) { engine->insert(row); });
  engine->settle();
  const Database database = Database::open(directory);
  pack(database);
  run.workspace().sync();

  const auto count = [](WriteTxn& txn, const Batch& batch) {
    txn.upsert(items, "count", [&](bench_schema::Item& total) { total.version += batch.size(); });
  };
  run.time([&] {
    Consumer counter =
        Consumer::open(database, {.name = "bench", .to = database.revision()}).value();
    while (counter.consume({}, count)) {
    }
    return model.rows();
  });
  const Snapshot now = database.snapshot();
  require(now.get(items, "count").value().version() == model.rows(), "the count is wrong");
}

// The keys come from a backlog of inserts, so that they are distinct and no writer sets the pace.
void reconcile_workload(Run& run, const EngineKind& kind) {
  const std::string directory = run.workspace().make_scratch();
  const std::unique_ptr<Engine> engine = kind.open_unpacked(directory, Commits::pipelined);
  const Database database = Database::open(directory, without_packing());
  std::size_t calls = 0;
  const auto catch_up = [&] {
    const auto count_call = [&](const std::string&) {
      ++calls;
      return Outcome::done();
    };
    Reconciler reconciler(database, {.name = "bench", .reconcile = count_call});
    reconciler.wait_settled();
    reconciler.stop();
    return calls;
  };
  // With a stored position, it will read events and not a snapshot.
  catch_up();

  const Model model(run.settings());
  for_each_batch(model.items(), logged_transaction_size, [&](auto rows) { engine->insert(rows); });
  engine->settle();
  run.workspace().sync();
  run.time(catch_up);
  require(calls == model.rows(), "the handler was not called once for each key");
}

}  // namespace wakedb::bench
