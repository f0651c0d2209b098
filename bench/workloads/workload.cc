#include "workloads/workload.h"

#include <fmt/format.h>

#include <algorithm>

namespace wakedb::bench {
namespace {

using Names = std::vector<std::string_view>;
using Workload = std::function<void(Run&, const EngineKind&)>;

/// A quick workload makes so many times the usual changes, or its last fold would set its rate.
constexpr std::size_t several_folds = 4;

/// LMDB leaves no work for later, so a short run is as fair as a long one, which takes minutes.
std::size_t lmdb_shortening(const Writes& writes) {
  return writes.transaction_size * writes.threads == 1 ? 50 : 10;
}

Workload writing(const Writes& writes) {
  return [writes](Run& run, const EngineKind& kind) {
    Writes fitted = writes;
    if (kind.name == "lmdb") fitted.shortening = lmdb_shortening(writes) * writes.lengthening;
    write_workload(run, kind, fitted);
  };
}

}  // namespace

std::vector<Benchmark> workload_benchmarks(const std::vector<EngineKind>& engines,
                                           const Settings& settings) {
  const Names all{"wakedb", "sqlite", "rocksdb", "lmdb"};
  const Names not_lmdb{"wakedb", "sqlite", "rocksdb"};
  const Names and_rocksdb{"wakedb", "rocksdb"};
  const Names alone{"wakedb"};

  std::vector<Benchmark> benchmarks;
  const auto add = [&](const std::string& name, const Names& suited, const Workload& workload) {
    for (const EngineKind& kind : engines) {
      if (std::ranges::find(suited, kind.name) == suited.end()) continue;
      benchmarks.push_back({name + "/" + kind.name, [=](Run& run) { workload(run, kind); }});
    }
  };

  benchmarks.push_back({"write_durable_1/limit", write_limit});
  for (const std::size_t size : {1UL, 10UL, 100UL, largest_transaction}) {
    add(fmt::format("write_durable_{}", size), all,
        writing({.transaction_size = size, .lengthening = size > 1 ? several_folds : 1}));
  }
  add(fmt::format("write_threads_{}", settings.threads), all,
      writing({.threads = settings.threads}));
  add("write_async_1", alone,
      writing({.commits = Commits::pipelined, .lengthening = several_folds}));
  add("write_buffered_1", not_lmdb,
      writing({.commits = Commits::buffered, .lengthening = several_folds}));
  add("write_large_100", all, writing({.transaction_size = 100, .table = Table::large}));
  add("text_small_1", and_rocksdb, writing({.table = Table::fleet, .shortening = 3}));
  add("text_small_100", and_rocksdb,
      writing({.transaction_size = 100, .table = Table::fleet, .lengthening = several_folds}));
  add("text_large_100", and_rocksdb,
      writing({.transaction_size = 100, .table = Table::large_text, .lengthening = 10}));
  add("text_huge_100", and_rocksdb,
      writing({.transaction_size = 100, .table = Table::huge_text, .lengthening = 20}));
  add("load", and_rocksdb, load_workload);
  for (const std::size_t count : {1UL, 10UL, 100UL}) {
    add(fmt::format("write_subscribers_{}", count), alone,
        writing({.transaction_size = 100, .lengthening = several_folds, .subscribers = count}));
  }
  for (const std::size_t size : {1UL, 100UL}) {
    add(fmt::format("heartbeat_{}", size), and_rocksdb,
        [size](Run& run, const EngineKind& kind) { heartbeat_workload(run, kind, size); });
    add(fmt::format("heartbeat_expired_{}", size), alone,
        [size](Run& run, const EngineKind& kind) { expired_heartbeat_workload(run, kind, size); });
    add(fmt::format("heartbeat_archived_{}", size), alone,
        [size](Run& run, const EngineKind& kind) { archived_heartbeat_workload(run, kind, size); });
  }
  add("get", all, get_workload);
  add("get_first", and_rocksdb, first_get_workload);
  add("get_beside_writer", all, get_beside_writer_workload);
  add("scan", all, scan_workload);
  add("index_scan", all, index_scan_workload);
  add("open_after_kill", all, open_after_kill_workload);
  add("open_beside_writer", alone, open_beside_writer_workload);
  add("replay", not_lmdb, replay_workload);
  add("events", alone, events_workload);
  add("wake", alone, wake_workload);
  benchmarks.push_back({"wake/limit", wake_limit});
  add("consume", alone, consume_workload);
  add("reconcile", alone, reconcile_workload);
#ifdef WAKEDB_NATS_SERVER
  add("relay", alone, relay_workload);
  benchmarks.push_back({"relay/limit", relay_limit});
#endif
  return benchmarks;
}

}  // namespace wakedb::bench
