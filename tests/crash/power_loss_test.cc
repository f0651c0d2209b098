#include <atomic>

#include "crash/ledger.h"
#include "crash/simulated_disk.h"
#include "db/fixture.h"
#include "support/child.h"
#include "support/seed.h"

namespace wakedb::testing {
namespace {

/// A database as a power cut left it, and what had been promised by then.
struct Aftermath {
  std::string path;
  bool created = false;
  Revision acknowledged = 0;
};

void check_recovers(const Aftermath& aftermath) {
  const Database db = aftermath.created ? Database::open(aftermath.path)
                                        : Database::open(aftermath.path, things::schema());
  require(db.revision() >= aftermath.acknowledged, "an acknowledged commit was lost");
  db.write({}, write_next_entry);
  check_ledger(db);
}

/// Creates a database and writes to it, cutting the power after every change to the disk.
/// Returns what went wrong in the recoveries.
std::vector<std::string> run_with_power_cuts(int transactions, bool log_is_synced) {
  std::mt19937_64 random(seed());
  const TempDirectory live;
  const TempDirectory cut;
  SimulatedDisk disk(live.path());
  std::atomic<bool> created = false;
  std::atomic<Revision> acknowledged = 0;
  std::vector<Aftermath> aftermaths;
  disk.after_each_change([&] {
    const std::string target = cut / std::to_string(aftermaths.size());
    aftermaths.push_back({target + "/db", created, acknowledged});
    disk.cut_power(target, random);
  });
  {
    Options options = small_limits;
    options.file_system = &disk;
    const Database db = Database::open(live / "db", things::schema(), options);
    created = true;
    if (!log_is_synced) disk.ignore_file_syncs();
    for (int i = 0; i < transactions; ++i) {
      if (i % 3 == 0) db.write_async({}, write_next_entry);
      acknowledged = db.write({}, write_next_entry).revision;
    }
  }

  std::vector<std::string> failures;
  for (const Aftermath& aftermath : aftermaths) {
    try {
      check_recovers(aftermath);
    } catch (const std::exception& error) {
      failures.push_back(aftermath.path + ": " + error.what());
    }
  }
  return failures;
}

TEST(PowerLoss, EveryAcknowledgedCommitSurvivesACutAtAnyPoint) {
  EXPECT_EQ(run_with_power_cuts(rounds(40, 200), true), std::vector<std::string>());
}

TEST(PowerLoss, CommitsAreLostWhenTheLogIsNotSynced) {
  const std::vector<std::string> failures = run_with_power_cuts(10, false);
  EXPECT_TRUE(std::any_of(failures.begin(), failures.end(), [](const std::string& failure) {
    return failure.ends_with("an acknowledged commit was lost");
  }));
}

}  // namespace
}  // namespace wakedb::testing
