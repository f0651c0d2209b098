#include "history/long_log.h"

#include <fmt/format.h>

#include <algorithm>
#include <random>

#include "engines/unpacked_log.h"
#include "item.h"
#include "items.wakedb.h"

namespace wakedb::bench {
namespace {

constexpr std::size_t transaction_size = 10;

void write_log(const std::string& directory, const Settings& settings,
               std::uint64_t transactions_a_version) {
  const Database database = Database::open(directory, bench_schema::schema(), without_packing());
  std::uint64_t changes = 0;
  std::mt19937_64 random(1);
  bench_schema::Item item{.payload =
                              std::vector<std::uint8_t>(settings.row_bytes - item_fixed_bytes)};
  const auto put = [&](WriteTxn& txn, const std::string& key, std::uint64_t version) {
    item.key.assign(key.begin(), key.end());
    item.owner = random() % owner_count;
    item.version = version;
    txn.put(bench_schema::items, item);
  };

  for (std::size_t version = 1; version <= LongLog::versions; ++version) {
    std::size_t tracked = 0;
    for (std::uint64_t done = 1; done <= transactions_a_version; ++done) {
      database.write_async({}, [&](WriteTxn& txn) {
        for (std::size_t i = 0; i < transaction_size; ++i) {
          put(txn, fmt::format("other {:010}", random() % settings.rows), ++changes);
        }
        while (tracked < done * LongLog::tracked_rows / transactions_a_version) {
          put(txn, LongLog::tracked_key(tracked++), version);
        }
      });
    }
  }
  database.fold();
  database.close();
}

}  // namespace

LongLog::LongLog(const Settings& settings, const Workspace& workspace, std::uint64_t log_bytes)
    : transactions_a_version_(std::max<std::uint64_t>(
          1, log_bytes / settings.logged_change_bytes() / transaction_size / versions)),
      database_(Database::open(workspace.keep(fmt::format("log-{}", log_bytes),
                                              [&](const std::string& directory) {
                                                write_log(directory, settings,
                                                          transactions_a_version_);
                                              }),
                               {.read_only = true})) {
  require_unpacked(database_, changes() * settings.row_bytes);
}

std::uint64_t LongLog::changes() const {
  return versions * transactions_a_version_ * transaction_size;
}

std::string LongLog::tracked_key(std::size_t row) { return fmt::format("tracked {:08}", row); }

}  // namespace wakedb::bench
