#pragma once

#include <cstddef>
#include <vector>

#include "engines/engine.h"
#include "run.h"

/// Each workload is the body of a benchmark: it prepares, times and checks one run.
namespace wakedb::bench {

/// Updates, with the background work that they leave.
struct Writes {
  std::size_t transaction_size = 1;
  Commits commits = Commits::synced;
  std::size_t threads = 1;
  /// In a table of text, an update changes one field. Otherwise it replaces the payload.
  Table table = Table::usual;
  /// The run has so many times the usual changes, as a large table needs to reach a fold.
  std::size_t lengthening = 1;
  /// Subscriptions in another process, each of which reads every event. Only for wakedb.
  std::size_t subscribers = 0;
  /// Or it has the usual changes divided by this, where a shorter run is as fair.
  std::size_t shortening = 1;
};
void write_workload(Run& run, const EngineKind& kind, const Writes& writes);
/// Inserts the rows of a large table, in random order of key.
void load_workload(Run& run, const EngineKind& kind);

/// What a fleet's heartbeats take of the disk once they are packed, and what reading them costs.
void heartbeat_workload(Run& run, const EngineKind& kind, std::size_t transaction_size);

void get_workload(Run& run, const EngineKind& kind);
void first_get_workload(Run& run, const EngineKind& kind);
void get_beside_writer_workload(Run& run, const EngineKind& kind);
void scan_workload(Run& run, const EngineKind& kind);
void index_scan_workload(Run& run, const EngineKind& kind);
void open_after_kill_workload(Run& run, const EngineKind& kind);
void replay_workload(Run& run, const EngineKind& kind);

// What only wakedb does.
void events_workload(Run& run, const EngineKind& kind);
void expired_heartbeat_workload(Run& run, const EngineKind& kind, std::size_t transaction_size);
void archived_heartbeat_workload(Run& run, const EngineKind& kind, std::size_t transaction_size);
void open_beside_writer_workload(Run& run, const EngineKind& kind);
void consume_workload(Run& run, const EngineKind& kind);
void reconcile_workload(Run& run, const EngineKind& kind);
void relay_workload(Run& run, const EngineKind& kind);
void wake_workload(Run& run, const EngineKind& kind);

// What the machine allows.
void write_limit(Run& run);
void wake_limit(Run& run);
void relay_limit(Run& run);

/// Every workload, on each of the engines that it suits.
std::vector<Benchmark> workload_benchmarks(const std::vector<EngineKind>& engines,
                                           const Settings& settings);

}  // namespace wakedb::bench
