#include <wakedb/database.h>

#include <algorithm>
#include <iterator>
#include <map>
#include <random>

#include "items.wakedb.h"
#include "require.h"
#include "trial.h"
#include "workloads/workload.h"

namespace wakedb::bench {
namespace {

using bench_schema::items;

constexpr std::size_t past_gets = 1000;
constexpr std::size_t histories = 50;

/// Leaves the database closed.
void time_heartbeats(Run& run, Trial& trial, const std::vector<Update>& heartbeats,
                     std::size_t transaction_size) {
  trial.open(Commits::buffered);
  run.time([&] {
    trial.write(heartbeats, transaction_size);
    trial.engine().settle();
    return heartbeats.size();
  });
  trial.close();
}

/// Times reads of a fleet's past, and checks each against the heartbeats that were written.
class PastReads {
 public:
  PastReads(Trial& trial, const std::vector<Update>& heartbeats, std::size_t transaction_size)
      : trial_(trial) {
    for (std::size_t row = 0; row < trial.model().rows(); ++row) {
      stamps_by_row_[trial.model().key(row)] = {first_time_stamp};
    }
    for_each_batch(heartbeats, transaction_size, [&](std::span<const Update> transaction) {
      for (const Update& beat : transaction) stamps_by_row_[beat.key].push_back(*beat.time_stamp);
      newest_stamps_.push_back(*transaction.back().time_stamp);
    });
  }

  double microseconds_a_get() {
    const Database database = Database::open(trial_.directory());
    double microseconds = 0;
    for (std::size_t i = 0; i < past_gets; ++i) {
      const ItemKey& key = pick_key();
      const std::size_t transactions = random_() % newest_stamps_.size();
      std::uint64_t found = 0;
      microseconds += microseconds_for([&] {
        const Snapshot past = database.snapshot_at(trial_.log_start() + transactions);
        found = past.get(items, view_of(key)).value().version();
      });
      const auto later =
          std::ranges::upper_bound(stamps_by_row_[key], newest_stamps_[transactions]);
      require(found == *std::prev(later), "a past get gave the wrong heartbeat");
    }
    return microseconds / past_gets;
  }

  double microseconds_a_history_entry() {
    const Database database = Database::open(trial_.directory());
    double microseconds = 0;
    std::size_t entries = 0;
    for (std::size_t i = 0; i < histories; ++i) {
      const ItemKey& key = pick_key();
      std::vector<std::uint64_t> found;
      microseconds += microseconds_for([&] {
        for (const RowVersion& version : database.history(items, view_of(key))) {
          found.push_back(version.change().after(items).value().version());
        }
      });
      require(found == stamps_by_row_[key], "a history gave the wrong heartbeats");
      entries += found.size();
    }
    return microseconds / static_cast<double>(entries);
  }

 private:
  const ItemKey& pick_key() { return trial_.model().key(trial_.model().pick_row()); }

  Trial& trial_;
  std::mt19937_64 random_;
  std::map<ItemKey, std::vector<std::uint64_t>> stamps_by_row_;
  /// In the whole fleet, after the load and after each transaction.
  std::vector<std::uint64_t> newest_stamps_{first_time_stamp};
};

Schema with_short_history(const Schema& schema) {
  std::string text(schema.text());
  text.insert(text.find("stored:"), R"(history: "1s", )");
  return Schema::parse(text);
}

void wait_for_expiry(const std::string& directory) {
  const Database database = Database::open(directory);
  const auto all_expired = [](const Snapshot& now) { return now.floor("items") == now.revision(); };
  require(database.wait_until(all_expired, std::chrono::minutes(1)), "heartbeats did not expire");
}

}  // namespace

void heartbeat_workload(Run& run, const EngineKind& kind, std::size_t transaction_size) {
  const std::size_t count = run.settings().heartbeats;
  Trial trial(kind, run.settings().with(Table::fleet), run.workspace(), Stage::loaded);
  const auto heartbeats = trial.model().plan_heartbeats(count, transaction_size);
  const std::uint64_t loaded_bytes = trial.packed_load_bytes();
  time_heartbeats(run, trial, heartbeats, transaction_size);
  const std::uint64_t unaided_bytes = bytes_under(trial.directory());
  run.record_growth(figure::packed_bytes, loaded_bytes, trial.pack(), count);

  if (kind.name == "wakedb") {
    run.record_growth(figure::kept_bytes, loaded_bytes, unaided_bytes, count);
    // Each kind of read opens the database anew, and so finds nothing in wakedb's caches.
    PastReads reads(trial, heartbeats, transaction_size);
    run.record(figure::past_get, reads.microseconds_a_get());
    run.record(figure::history_entry, reads.microseconds_a_history_entry());
  }
  trial.open();
  const double microseconds = microseconds_for([&] { trial.replay(); });
  run.record(figure::replay_rate, 1e6 * static_cast<double>(count) / microseconds);
  trial.check();
}

void expired_heartbeat_workload(Run& run, const EngineKind& kind, std::size_t transaction_size) {
  Trial trial(kind, run.settings().with(Table::fleet), run.workspace(), Stage::loaded);
  Database::open(trial.directory()).migrate(with_short_history(bench_schema::schema()));

  // A pack after an expiry also compacts the tables. The size to compare with must have had that
  // too, or what the load left free in them would be taken off the heartbeats' cost.
  trial.open();
  trial.write(trial.model().plan_heartbeats(1, 1), 1);
  trial.close();
  wait_for_expiry(trial.directory());
  const std::uint64_t before = trial.pack();

  const std::size_t count = run.settings().heartbeats;
  time_heartbeats(run, trial, trial.model().plan_heartbeats(count, transaction_size),
                  transaction_size);
  wait_for_expiry(trial.directory());
  run.record_growth(figure::packed_bytes, before, trial.pack(), count);
  trial.open();
  trial.scan();
}

}  // namespace wakedb::bench
