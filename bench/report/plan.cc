#include "report/plan.h"

namespace wakedb::bench {
namespace {

using Names = std::vector<std::string>;

/// As fast as another, allowing for noise.
constexpr double level = 0.95;

Quantity cost(const char* figure, const char* label) { return {figure, label, true}; }

std::vector<Target> speed_targets(const std::string& write_threads) {
  const Names peers{"sqlite", "rocksdb"};
  return {
      {"write_durable_1/wakedb", {"limit"}, 0.85, 0.95},
      {"write_durable_1/wakedb", {"sqlite", "rocksdb", "lmdb"}, level},
      {"write_durable_10/wakedb", peers, 1.8, 3},
      {"write_durable_100/wakedb", peers, 1.8, 3},
      {"write_durable_1000/wakedb", peers, 1.8, 3},
      {write_threads + "/wakedb", peers, 1.8, 3},
      {"write_async_1/wakedb", {"write_durable_1/wakedb"}, 10, 20},
      {"write_buffered_1/wakedb", peers, 1.8, 3},
      {"write_large_100/wakedb", {"rocksdb"}, level, 1.5},
      {"text_small_1/wakedb", {"rocksdb"}, 1.6},
      {"text_small_100/wakedb", {"rocksdb"}, 2},
      {"text_large_100/wakedb", {"rocksdb"}, 1.3},
      {"text_huge_100/wakedb", {"rocksdb"}, level},
      {"load/wakedb", {"rocksdb"}, 1.2},
      {"get_first/wakedb", {"rocksdb"}, 2.5},
      {"get/wakedb", peers, 2},
      {"get/wakedb", {"lmdb"}, 0.7, 0.9},
      {"get_beside_writer/wakedb", peers, 2},
      {"get_beside_writer/wakedb", {"lmdb"}, 0.7, 0.9},
      {"scan/wakedb", peers, 1.5},
      {"scan/wakedb", {"lmdb"}, {}, 0.8},
      {"index_scan/wakedb", peers, 1.5},
      {"index_scan/wakedb", {"lmdb"}, {}, 0.8},
      {"replay/wakedb", {"sqlite"}, 5, 10},
      {"replay/wakedb", {"rocksdb"}, level},
      {"events/wakedb", {"replay/wakedb"}, 0.5, 0.8},
      {"wake/wakedb", {"limit"}, 3, 1.5, cost(figure::p50, "median µs")},
      {"consume/wakedb", {}, 50'000},
      {"reconcile/wakedb", {"events/wakedb"}, 0.05, 0.15},
      {"relay/wakedb", {"limit"}, 0.5},
  };
}

const Quantity kept = cost(figure::kept_bytes, "bytes kept a change");
const Quantity packed = cost(figure::packed_bytes, "bytes a change when packed");
const Quantity past_get = cost(figure::past_get, "past get µs");
const Quantity history_entry = cost(figure::history_entry, "history entry µs");
const Quantity replayed{figure::replay_rate, "replayed a second"};

std::vector<Target> history_targets(const Names& shared_writes) {
  std::vector<Target> targets;
  for (const std::string size : {"1", "100"}) {
    const std::string name = "heartbeat_" + size + "/wakedb";
    targets.insert(targets.end(), {{name, {}, 100, {}, packed},
                                   {name, {"rocksdb"}, 1, {}, packed},
                                   {name, {}, 1000, {}, past_get},
                                   {name, {}, 1000, {}, history_entry},
                                   {name, {}, 1'000'000, {}, replayed},
                                   {"heartbeat_expired_" + size + "/wakedb", {}, 1, {}, packed}});
  }
  for (const std::string& name : shared_writes) {
    if (engine_of(name) == "wakedb") targets.push_back({name, {"rocksdb"}, 1, {}, packed});
  }
  // RocksDB does not run these, but writes the same transactions in another workload.
  targets.push_back({"write_async_1/wakedb", {"write_buffered_1/rocksdb"}, 1, {}, packed});
  for (const std::string count : {"1", "10", "100"}) {
    targets.push_back(
        {"write_subscribers_" + count + "/wakedb", {"write_durable_100/rocksdb"}, 1, {}, packed});
  }
  return targets;
}

Names pairs(const Names& workloads, const Names& engines) {
  Names names;
  for (const std::string& workload : workloads) {
    for (const std::string& engine : engines) names.emplace_back(workload).append("/" + engine);
  }
  return names;
}

}  // namespace

Plan standard_plan(const Settings& settings) {
  const std::string write_threads = "write_threads_" + std::to_string(settings.threads);
  const Names writes{"write_durable_1",    "write_durable_10", "write_durable_100",
                     "write_durable_1000", write_threads,      "write_buffered_1"};
  const Quantity p50 = cost(figure::p50, "p50 µs");
  const Quantity p999 = cost(figure::p999, "p99.9 µs");
  const Quantity worst = cost(figure::worst, "worst µs");
  const Quantity written = cost(figure::written_bytes, "bytes written a change");
  const Quantity open_time = cost(figure::open_time, "ms to open");
  const Quantity heap = cost(figure::heap, "peak heap MiB");

  Names measured = pairs(writes, {"wakedb", "sqlite", "rocksdb"});
  measured.insert(measured.end(), {"write_large_100/wakedb", "write_large_100/rocksdb"});

  Plan plan{speed_targets(write_threads)};
  plan.history = history_targets(measured);
  const Names texts{"text_small_1", "text_small_100", "text_large_100", "text_huge_100", "load"};
  for (const std::string& name : pairs(texts, {"wakedb", "rocksdb"})) measured.push_back(name);
  for (const std::string& name : measured) {
    if (engine_of(name) != "wakedb") continue;
    plan.latency_and_memory.push_back({name, {"rocksdb"}, name == "load/wakedb" ? 1 : 2, {}, p999});
    plan.latency_and_memory.push_back({name, {"rocksdb"}, 5, {}, worst});
    plan.latency_and_memory.push_back({name, {}, 150, {}, heap});
  }
  plan.latency_and_memory.insert(plan.latency_and_memory.end(),
                                 {{"text_small_100/wakedb", {"rocksdb"}, 1, {}, written},
                                  {"text_large_100/wakedb", {"rocksdb"}, 2, {}, written},
                                  {"open_beside_writer/wakedb", {}, 100'000, {}, worst},
                                  {"open_after_kill/wakedb", {"rocksdb"}, 1, {}, open_time}});
  plan.comparisons = {
      {"Commit latency", measured, {p50, cost(figure::p99, "p99 µs"), p999, worst}},
      {"Memory and disk", measured, {heap, kept, packed, written}},
      {"Heartbeats",
       pairs({"heartbeat_1", "heartbeat_100"}, {"wakedb", "rocksdb"}),
       {kept, packed, past_get, history_entry, replayed}},
      {"Opening after a kill",
       pairs({"open_after_kill"}, {"wakedb", "sqlite", "rocksdb", "lmdb"}),
       {open_time}},
      {"What subscribers cost a writer",
       pairs({"write_durable_100", "write_subscribers_1", "write_subscribers_10",
              "write_subscribers_100"},
             {"wakedb"}),
       {{figure::rate, "changes a second"}, p50, p999}},
  };
  return plan;
}

std::vector<std::string> Target::rival_names() const {
  Names names = rivals;
  for (std::string& name : names) {
    if (name.find('/') == std::string::npos) name.insert(0, workload_of(subject) + "/");
  }
  return names;
}

std::set<std::string> Plan::benchmarks() const {
  std::set<std::string> names;
  const auto add = [&](const Names& more) { names.insert(more.begin(), more.end()); };
  for (const auto* targets : {&speed, &latency_and_memory, &history}) {
    for (const Target& target : *targets) {
      names.insert(target.subject);
      add(target.rival_names());
    }
  }
  for (const Comparison& comparison : comparisons) add(comparison.benchmarks);
  return names;
}

std::string workload_of(const std::string& benchmark) {
  return benchmark.substr(0, benchmark.find('/'));
}

std::string engine_of(const std::string& benchmark) {
  return benchmark.substr(benchmark.find('/') + 1);
}

}  // namespace wakedb::bench
