#include <optional>

#include "require.h"
#include "threads.h"
#include "trial.h"
#include "usage.h"
#include "workloads/commit_queue.h"
#include "workloads/subscribers.h"
#include "workloads/workload.h"

namespace wakedb::bench {
namespace {

/// One thread's share of a run.
struct Writer {
  std::vector<Update> updates;
  /// Of each commit, in microseconds.
  std::vector<double> latencies;
  /// Empty for the first, which uses the trial's.
  std::unique_ptr<Engine> handle;
};

/// Each row belongs to one writer, so the outcome does not depend on how they interleave.
std::vector<Writer> plan_writers(Model& model, std::size_t changes, const Writes& writes) {
  std::vector<Writer> writers(writes.threads);
  for (const Update& update : writes.table >= Table::fleet
                                  ? model.plan_heartbeats(changes, writes.transaction_size)
                                  : model.plan_updates(changes, writes.transaction_size)) {
    const std::size_t hash = std::hash<std::string_view>()(view_of(update.key));
    writers[hash % writers.size()].updates.push_back(update);
  }
  for (Writer& writer : writers) {
    writer.latencies.resize(batches_in(writer.updates.size(), writes.transaction_size));
  }
  return writers;
}

void commit_all(Writer& writer, Engine& engine, std::optional<CommitQueue>& queue,
                std::size_t transaction_size) {
  auto latency = writer.latencies.begin();
  for_each_batch(writer.updates, transaction_size, [&](std::span<const Update> batch) {
    *latency++ = microseconds_for([&] { queue ? queue->update(batch[0]) : engine.update(batch); });
  });
}

void record_latencies(Run& run, const std::vector<Writer>& writers) {
  std::vector<double> all;
  for (const Writer& writer : writers) {
    all.insert(all.end(), writer.latencies.begin(), writer.latencies.end());
  }
  run.record_latencies(std::move(all));
}

/// Times `work`, and records what each of its changes took of the disk.
void time_changes(Run& run, const std::string& directory, std::size_t changes,
                  const std::function<void()>& work) {
  const std::uint64_t kept = bytes_under(directory);
  const std::optional<std::uint64_t> sent = bytes_sent_to_device(directory);
  run.time([&] {
    work();
    return changes;
  });
  run.record_growth(figure::kept_bytes, kept, bytes_under(directory), changes);
  if (!sent) return;
  run.workspace().sync();
  run.record_growth(figure::written_bytes, *sent, bytes_sent_to_device(directory).value(), changes);
}

}  // namespace

void write_workload(Run& run, const EngineKind& kind, const Writes& writes) {
  const Settings settings = run.settings().with(writes.table);
  const std::size_t changes = batches_in(settings.changes * writes.lengthening, writes.shortening);
  Trial trial(kind, settings, run.workspace(), Stage::loaded);
  // The heartbeat workloads tell what changes to text keep.
  const bool is_sized =
      kind.pack != nullptr && !settings.skips_sizes && settings.payloads == Payloads::random;
  const std::uint64_t loaded_bytes = is_sized ? trial.packed_load_bytes() : 0;
  const Glances loaded_rows = trial.model().all_rows();
  std::vector<Writer> writers = plan_writers(trial.model(), changes, writes);

  // All that the run itself needs is in memory by now, so what grows from here is the engine's.
  const HeapWatch heap;
  trial.open(writes.commits);
  require(trial.engine().scan() == loaded_rows, "the loaded rows are wrong");

  std::optional<Subscribers> subscribers;
  if (writes.subscribers > 0) subscribers.emplace(trial.directory(), writes.subscribers, changes);
  std::optional<CommitQueue> queue;
  if (writers.size() > 1 && !kind.groups_commits) queue.emplace(trial.engine());
  for (std::size_t i = 1; i < writers.size() && !queue; ++i) {
    writers[i].handle = trial.engine().connect();
  }

  time_changes(run, trial.directory(), changes, [&] {
    on_threads(writers.size(), [&](std::size_t i) {
      Writer& writer = writers[i];
      Engine& engine = writer.handle ? *writer.handle : trial.engine();
      commit_all(writer, engine, queue, writes.transaction_size);
    });
    trial.engine().settle();
  });
  run.record(figure::heap, heap.peak_mebibytes());
  // A pipelined write returns before it has committed.
  if (writes.commits != Commits::pipelined) record_latencies(run, writers);

  if (subscribers) subscribers->wait();
  trial.check();
  if (!is_sized) return;

  writers.clear();
  run.record_growth(figure::packed_bytes, loaded_bytes, trial.pack(), changes);
  trial.open();
  trial.check();
}

void load_workload(Run& run, const EngineKind& kind) {
  Trial trial(kind, run.settings().with(Table::large_text), run.workspace(), Stage::empty);
  const std::vector<Item> items = trial.model().items();
  std::vector<double> latencies;
  const HeapWatch heap;
  trial.open();
  time_changes(run, trial.directory(), items.size(), [&] {
    for_each_batch(items, largest_transaction, [&](auto batch) {
      latencies.push_back(microseconds_for([&] { trial.engine().insert(batch); }));
    });
    trial.engine().settle();
  });
  run.record(figure::heap, heap.peak_mebibytes());
  run.record_latencies(std::move(latencies));
  trial.scan();
}

}  // namespace wakedb::bench
