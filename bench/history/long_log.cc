#include "history/long_log.h"

#include <fmt/core.h>

#include <algorithm>
#include <random>

#include "item.h"
#include "items.wakedb.h"

namespace wakedb::bench {
namespace {

constexpr std::size_t transaction_size = 10;

}  // namespace

LongLog::LongLog(const Settings& settings, std::uint64_t log_bytes)
    : directory_(settings.directory),
      database_(Database::open(directory_.path(), bench_schema::schema())) {
  const std::uint64_t change_bytes = settings.logged_change_bytes();
  const std::uint64_t transactions_a_version =
      std::max<std::uint64_t>(1, log_bytes / change_bytes / transaction_size / versions);

  std::mt19937_64 random(1);
  bench_schema::Item item{.payload =
                              std::vector<std::uint8_t>(settings.row_bytes - item_fixed_bytes)};
  const auto put = [&](WriteTxn& txn, const std::string& key, std::uint64_t version) {
    item.key.assign(key.begin(), key.end());
    item.owner = random() % owner_count;
    item.version = version;
    txn.put(bench_schema::items, item);
  };

  for (std::size_t version = 1; version <= versions; ++version) {
    std::size_t tracked = 0;
    for (std::uint64_t done = 1; done <= transactions_a_version; ++done) {
      database_.write_async({}, [&](WriteTxn& txn) {
        for (std::size_t i = 0; i < transaction_size; ++i) {
          put(txn, fmt::format("other {:010}", random() % settings.rows), ++changes_);
        }
        while (tracked < done * tracked_rows / transactions_a_version)
          put(txn, tracked_key(tracked++), version);
      });
    }
    database_.sync();
    if (version == 1) first_versions_ = database_.revision();
  }
  database_.fold();
  // What writing it left on the heap would otherwise count against the runs.
  database_.close();
  database_ = Database::open(directory_.path(), {.read_only = true});
}

std::string LongLog::tracked_key(std::size_t row) { return fmt::format("tracked {:08}", row); }

}  // namespace wakedb::bench
