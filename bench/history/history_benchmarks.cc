#include "history/history_benchmarks.h"

#include <benchmark/benchmark.h>
#include <fmt/core.h>
#include <wakedb/admin.h>

#include <memory>
#include <optional>
#include <stdexcept>

#include "heap_watch.h"
#include "history/long_log.h"
#include "items.wakedb.h"
#include "register_run.h"
#include "stopwatch.h"

namespace wakedb::bench {
namespace {

using bench_schema::items;

void require(bool holds, const char* fault) {
  if (!holds) throw std::runtime_error(fault);
}

/// Times `read` of each tracked row, after one pass that maps the pages.
void time_reads(benchmark::State& state, const std::function<void(const std::string& key)>& read) {
  constexpr std::size_t passes = 10;
  const auto pass = [&] {
    for (std::size_t row = 0; row < LongLog::tracked_rows; ++row) read(LongLog::tracked_key(row));
  };
  pass();
  Stopwatch stopwatch(state);
  stopwatch.run(passes * LongLog::tracked_rows, [&] {
    for (std::size_t i = 0; i < passes; ++i) stopwatch.time(pass);
  });
}

void time_whole_log(benchmark::State& state, const LongLog& log,
                    const std::function<void()>& work) {
  const HeapWatch heap;
  Stopwatch stopwatch(state);
  stopwatch.run(log.changes(), [&] { stopwatch.time(work); });
  state.counters["peak_heap_mib"] = heap.peak_mebibytes();
  state.counters["log_mib"] = static_cast<double>(log.database().stats().log_bytes >> 20U);
}

void past_get(benchmark::State& state, const LongLog& log, const Settings&) {
  time_reads(state, [&](const std::string& key) {
    const Snapshot past = log.database().snapshot_at(log.first_versions());
    require(past.get(items, key).value().version() == 1, "a past get gave the wrong version");
  });
}

void history(benchmark::State& state, const LongLog& log, const Settings&) {
  time_reads(state, [&](const std::string& key) {
    std::uint64_t seen = 0;
    for (const RowVersion& version : log.database().history(items, key)) {
      require(version.change().after(items).value().version() == ++seen, "a version is wrong");
    }
    require(seen == LongLog::versions, "a version is missing");
  });
}

void verify(benchmark::State& state, const LongLog& log, const Settings&) {
  time_whole_log(state, log, [&] { verify_database(log.database().path()); });
}

void restore(benchmark::State& state, const LongLog& log, const Settings& settings) {
  std::optional<ScratchDirectory> copy;
  time_whole_log(state, log,
                 [&] { replay(log.database().path(), copy.emplace(settings.directory).path()); });
  require(
      Database::open(copy->path()).snapshot().position() == log.database().snapshot().position(),
      "the restored database differs");
}

}  // namespace

void register_history_benchmarks(const Settings& settings, bool& failed) {
  const std::uint64_t long_bytes = std::uint64_t{settings.log_mebibytes} << 20U;
  for (const auto& [length, bytes] :
       {std::pair("short", long_bytes / 10), std::pair("long", long_bytes)}) {
    // Written when first needed, and shared by the runs, which only read it.
    const auto log = std::make_shared<std::optional<LongLog>>();
    for (const auto& [name, work] :
         {std::pair("past_get", &past_get), std::pair("history_10", &history),
          std::pair("verify", &verify), std::pair("restore", &restore)}) {
      register_run(fmt::format("{}_{}/wakedb", name, length), failed,
                   [log, settings, bytes = bytes, work = work](benchmark::State& state) {
                     work(state, *log ? **log : log->emplace(settings, bytes), settings);
                   });
    }
  }
}

}  // namespace wakedb::bench
