#include "history/history_benchmarks.h"

#include <fmt/format.h>
#include <wakedb/admin.h>

#include "history/long_log.h"
#include "items.wakedb.h"
#include "require.h"
#include "usage.h"

namespace wakedb::bench {
namespace {

using bench_schema::items;

/// Times `read` of each tracked row, after one pass that maps the pages.
void time_reads(Run& run, const std::function<void(const std::string& key)>& read) {
  constexpr std::size_t passes = 10;
  const auto pass = [&] {
    for (std::size_t row = 0; row < LongLog::tracked_rows; ++row) read(LongLog::tracked_key(row));
    return LongLog::tracked_rows;
  };
  pass();
  for (std::size_t i = 0; i < passes; ++i) run.time(pass);
}

void time_whole_log(Run& run, const LongLog& log, const std::function<void()>& work) {
  const HeapWatch heap;
  run.time([&] {
    work();
    return log.changes();
  });
  run.record(figure::heap, heap.peak_mebibytes());
  run.record("log_mib", static_cast<double>(log.database().stats().log_bytes >> 20U));
}

void past_get(Run& run, const LongLog& log) {
  time_reads(run, [&](const std::string& key) {
    const Snapshot past = log.database().snapshot_at(log.first_versions());
    require(past.get(items, key).value().version() == 1, "a past get gave the wrong version");
  });
}

void history(Run& run, const LongLog& log) {
  time_reads(run, [&](const std::string& key) {
    std::uint64_t seen = 0;
    for (const RowVersion& version : log.database().history(items, key)) {
      require(version.change().after(items).value().version() == ++seen, "a version is wrong");
    }
    require(seen == LongLog::versions, "a version is missing");
  });
}

void verify(Run& run, const LongLog& log) {
  time_whole_log(run, log, [&] { verify_database(log.database().path()); });
}

void restore(Run& run, const LongLog& log) {
  const std::string copy = run.workspace().make_scratch();
  time_whole_log(run, log, [&] { replay(log.database().path(), copy); });
  require(Database::open(copy).snapshot().position() == log.database().snapshot().position(),
          "the restored database differs");
}

}  // namespace

std::vector<Benchmark> history_benchmarks(const Settings& settings) {
  std::vector<Benchmark> benchmarks;
  const std::uint64_t long_bytes = std::uint64_t{settings.log_mebibytes} << 20U;
  for (const auto& [length, bytes] :
       {std::pair("short", long_bytes / 10), std::pair("long", long_bytes)}) {
    for (const auto& [name, work] :
         {std::pair("past_get", &past_get), std::pair("history_10", &history),
          std::pair("verify", &verify), std::pair("restore", &restore)}) {
      const auto body = [bytes = bytes, work = work](Run& run) {
        work(run, LongLog(run.settings(), run.workspace(), bytes));
      };
      benchmarks.push_back({fmt::format("{}_{}/wakedb", name, length), body});
    }
  }
  return benchmarks;
}

}  // namespace wakedb::bench
