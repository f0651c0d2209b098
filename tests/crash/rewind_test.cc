#include <gtest/gtest.h>
#include <wakedb/admin.h>
#include <wakedb/failover.h>
#include <wakedb/replica.h>

#include <filesystem>
#include <future>
#include <iostream>
#include <mutex>

#include "crash/ledger.h"
#include "crash/simulated_disk.h"
#include "crash/workload.h"
#include "os/platform.h"
#include "support/files.h"
#include "support/hooked_files.h"
#include "support/seed.h"

namespace wakedb::testing {
namespace {

class Rewinding : public ::testing::Test {
 protected:
  Rewinding() { keep_temporary_files_in_memory(); }

  /// Makes a replica that has gone two revisions past `shared`.
  void make_old_primary(const std::string& path) {
    Workload workload(path, ledger_options());
    for (const Step step : {Step::commit, Step::commit, Step::close}) workload.take(step);
    shared = position_of(path);
    for (const Step step : {Step::commit, Step::commit, Step::close}) workload.take(step);
    last = position_of(path);
    make_replica(path);
  }

  static Position position_of(const std::string& path) {
    return Database::open(path, {.read_only = true}).snapshot().position();
  }

  /// The position of a replica that must be sound.
  static Position checked(const std::string& path) {
    verify_database(path);
    const Database db = Database::open(path, {.read_only = true});
    check_ledger(db);
    EXPECT_TRUE(is_replica(db)) << path;
    return db.snapshot().position();
  }

  void expect_done(const TempDirectory& directory) const {
    EXPECT_EQ(checked(directory / "db"), shared);
    EXPECT_EQ(checked(directory / "saved"), last);
    EXPECT_FALSE(std::filesystem::exists(directory / "db.rewinding"));
  }

  /// What a kill and a power cut leave at each change that a rewind makes to `start`.
  std::vector<DiskState> interrupt(const DiskState& start) {
    const TempDirectory directory;
    std::vector<DiskState> states;
    DiskState end;
    {
      SimulatedDisk disk(directory.path(), start);
      disk.after_each_change([&] {
        states.push_back(disk.state());
        states.push_back(states.back().after_power_cut(random));
      });
      Options options = ledger_options();
      options.clock = detail::platform_with(disk, options.clock);
      rewind_replica(directory / "db", shared.revision, directory / "saved", options);
      end = disk.state();
    }
    // Once it has returned, no power cut undoes it.
    for (int cut = 0; cut < 4; ++cut) {
      const TempDirectory after;
      SimulatedDisk::fill(after.path(), end.after_power_cut(random));
      expect_done(after);
    }
    return states;
  }

  /// Returns whether the replica had gone back already.
  bool recover(const DiskState& state) const {
    const TempDirectory directory;
    SimulatedDisk::fill(directory.path(), state);
    const Position found = checked(directory / "db");
    EXPECT_TRUE(found == shared || found == last);
    if (std::filesystem::exists(directory / "saved")) {
      EXPECT_EQ(position_of(directory / "saved"), last);
    }
    rewind_replica(directory / "db", shared.revision, directory / "saved", ledger_options());
    expect_done(directory);
    return found == shared;
  }

  /// The quick form takes one in so many, and the long form all.
  bool is_chosen(int one_in) {
    return random() % static_cast<std::uint64_t>(rounds(one_in, 1)) == 0;
  }

  Position shared;
  Position last;
  std::mt19937_64 random{seed()};
};

TEST_F(Rewinding, ACrashAtAnyStepLosesNothingAndTheNextCallCompletesIt) {
  const TempDirectory directory;
  make_old_primary(directory / "db");
  const DiskState start = SimulatedDisk(directory.path()).state();
  const std::vector<DiskState> states = interrupt(start);
  std::size_t gone_back = 0;
  std::size_t tried = 0;
  for (const DiskState& state : states) {
    const bool is_replaying =
        !state.names().contains("/db.rewinding/identity") && !state.names().contains("/saved");
    if (!is_chosen(is_replaying ? 16 : 2)) continue;
    gone_back += recover(state) ? 1 : 0;
    ++tried;
    ASSERT_FALSE(HasFailure());
    // The call that completes it can be interrupted too.
    if (is_replaying || !is_chosen(12)) continue;
    for (const DiskState& again : interrupt(state)) {
      if (!is_chosen(30)) continue;
      recover(again);
      ++tried;
    }
  }
  EXPECT_GT(gone_back, 0U);
  EXPECT_LT(gone_back, tried);
  std::cout << tried << " disk states\n";
}

TEST_F(Rewinding, WhoeverOpensDuringTheExchangeLocksTheDirectoryThatItUses) {
  const TempDirectory directory;
  make_old_primary(directory / "db");
  std::promise<void> waiting;
  std::once_flag once;
  Options patient;
  patient.on_wait = [&](std::string_view, Duration) {
    std::call_once(once, [&] { waiting.set_value(); });
    return true;
  };
  std::future<Database> opening;
  HookedFiles files;
  files.on_replace = [&](const HookedFiles::Call& call) {
    if (call.path.ends_with("/db")) {
      opening =
          std::async(std::launch::async, [&] { return Database::open(directory / "db", patient); });
      waiting.get_future().wait();
    }
    call.proceed();
  };
  rewind_replica(directory / "db", shared.revision, directory / "saved",
                 {.clock = detail::platform_with(files)});
  const Database opened = opening.get();
  EXPECT_EQ(opened.snapshot().position(), shared);

  // A writer keeps out those of the other durability, by the locks of its own directory.
  const Options other{.durability = Durability::buffered};
  EXPECT_THROW(Database::open(directory / "db", other), Error);
  EXPECT_NO_THROW(Database::open(directory / "saved", other));
}

TEST_F(Rewinding, APlaceThatCannotTakeTheOriginalIsRefusedAndNothingMoves) {
  const TempDirectory directory;
  make_old_primary(directory / "db");
  for (const char* saved : {"db", "db/saved", "db.rewinding", "missing/saved"}) {
    EXPECT_THROW(rewind_replica(directory / "db", shared.revision, directory / saved), Error);
    EXPECT_EQ(checked(directory / "db"), last);
    EXPECT_FALSE(std::filesystem::exists(directory / "db.rewinding"));
  }
}

}  // namespace
}  // namespace wakedb::testing
