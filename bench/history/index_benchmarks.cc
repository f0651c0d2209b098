#include "history/index_benchmarks.h"

#include <fmt/format.h>
#include <wakedb/database.h>

#include <algorithm>
#include <filesystem>
#include <random>

#include "child.h"
#include "history/meter_rows.h"
#include "meters.wakedb.h"
#include "require.h"
#include "statistics.h"
#include "usage.h"

namespace wakedb::bench {
namespace {

using meter_schema::meters;

constexpr std::size_t rows_a_commit = 10;

Schema with_index() {
  std::string text(meter_schema::schema().text());
  return Schema::parse(text.insert(text.find("primary_key:"), R"(unique: "by_serial=serial", )"));
}

/// Commits as fast as it can until the meter with the id `rows` exists, and sends each commit's
/// time.
void write_until_told(const std::string& directory, std::size_t rows, const Child::Send& send) {
  const Database database = Database::open(directory);
  std::mt19937_64 random(1);
  std::uint64_t changes = 0;
  const auto change_some = [&](WriteTxn& txn) {
    for (std::size_t i = 0; i < rows_a_commit; ++i) {
      txn.update(meters, random() % rows, [&](meter_schema::Meter& meter) {
        meter.reading = ++changes;
        if (changes % 4 == 0) meter.serial = serial_of(rows + changes);
      });
    }
  };
  database.write({}, change_some);
  send("writing");
  std::vector<double> microseconds;
  while (!database.get(meters, rows)) {
    microseconds.push_back(microseconds_for([&] { database.write({}, change_some); }));
  }
  for (const double time : microseconds) send(std::to_string(time));
}

void migrate_beside_writer(Run& run, std::size_t rows, bool drops) {
  const std::string directory = run.workspace().make_scratch();
  std::filesystem::copy(kept_meters(run, rows), directory,
                        std::filesystem::copy_options::recursive);
  if (drops) Database::open(directory).migrate(with_index());
  run.workspace().sync();

  Child writer([&](const Child::Send& send) { write_until_told(directory, rows, send); });
  writer.expect();
  const HeapWatch heap;
  const Database database = Database::open(directory);
  run.time([&] {
    database.migrate(drops ? meter_schema::schema() : with_index());
    return rows;
  });
  run.record(figure::heap, heap.peak_mebibytes());
  database.write({}, [&](WriteTxn& txn) { txn.put(meters, {.id = rows}); });
  std::vector<double> microseconds;
  while (const auto message = writer.receive()) microseconds.push_back(std::stod(*message));
  require(!microseconds.empty(), "the writer made no commit meanwhile");
  run.record("commits", static_cast<double>(microseconds.size()));
  run.record_latencies(std::move(microseconds));
  if (drops) return;
  const Snapshot now = database.snapshot();
  require(now.scan_index("meters", "by_serial").count() == rows, "the index has the wrong entries");
}

}  // namespace

std::vector<Benchmark> index_benchmarks() {
  std::vector<Benchmark> benchmarks;
  for (const auto& [size, times] : {std::pair("large", 5UL), std::pair("huge", 50UL)}) {
    for (const bool drops : {false, true}) {
      const auto body = [times = times, drops](Run& run) {
        migrate_beside_writer(run, times * run.settings().rows, drops);
      };
      benchmarks.push_back(
          {fmt::format("index_{}_{}/wakedb", drops ? "drop" : "build", size), body});
    }
  }
  return benchmarks;
}

}  // namespace wakedb::bench
