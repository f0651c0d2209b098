#include <atomic>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <thread>

#include "admin/histories.h"
#include "handle.h"
#include "os/platform.h"
#include "support/child.h"
#include "support/eventually.h"
#include "support/hooked_files.h"
#include "support/seed.h"
#include "txn/engine.h"

namespace wakedb::testing {
namespace {

class Compact : public AdminTest {
 protected:
  /// Whether this process still maps a tables' file that has no name.
  bool holds_old_file() const {
    std::ifstream maps("/proc/self/maps");
    for (std::string line; std::getline(maps, line);) {
      if (line.ends_with(tables + " (deleted)")) return true;
    }
    return false;
  }

  /// Runs `work` once, while the new file is being filled.
  static ProgressFunction meanwhile(const std::function<void()>& work) {
    return [work, done = false](double) mutable {
      if (!std::exchange(done, true)) work();
    };
  }
};

TEST_F(Compact, GivesBackFreePagesBesideASnapshotThatKeepsTheOldFile) {
  write_history(db, 60, random);
  std::optional<Snapshot> stalled = db.snapshot();
  const std::string then = contents(*stalled);
  for (int value = 0; value < 20; ++value) {
    set_counter(db, "churn", value, 100000);
    db.fold();
  }
  const std::string expected = contents(db.snapshot());

  const Compacted result = compact(path);
  EXPECT_EQ(result.revision, db.revision());
  EXPECT_LT(result.bytes_after, result.bytes_before / 5);
  EXPECT_EQ(result.bytes_after, std::filesystem::file_size(tables));
  EXPECT_EQ(db.stats().tables_file_bytes, result.bytes_after);
  EXPECT_EQ(contents(db.snapshot()), expected);
  write_history(db, 60, random);
  db.fold();
  EXPECT_EQ(verify_database(path).revision, db.revision());

  EXPECT_EQ(contents(*stalled), then);
  EXPECT_TRUE(holds_old_file());
  stalled.reset();
  EXPECT_TRUE(eventually([&] { return !holds_old_file(); }));
}

TEST_F(Compact, IdleHandleLetsGoOfTheOldFile) {
  reopen({.read_only = true});
  compact(path);
  EXPECT_TRUE(eventually([&] { return !holds_old_file(); }));
  EXPECT_EQ(db.snapshot().revision(), 0U);
}

TEST_F(Compact, CatchesUpWithCommitsAndTheIndexesOfMigrations) {
  write_history(db, 20, random);
  compact(path, {.progress = meanwhile([&] { write_history(db, 80, random); }),
                 .database = small_limits});
  EXPECT_EQ(db.stats().unfolded_bytes, 0U);
  EXPECT_EQ(verify_database(path).revision, db.revision());
}

TEST_F(Compact, StartsAgainWhenATrimTakesTheLogThatItNeeds) {
  reopen(small_limits);
  const auto overtake = [&] {
    write_history(db, 300, random);
    db.trim(db.revision(), {.force = true});
  };
  const Compacted result = compact(path, {.progress = meanwhile(overtake)});
  EXPECT_EQ(result.revision, db.revision());
  EXPECT_EQ(verify_database(path).revision, db.revision());
}

TEST_F(Compact, ARebuildDoesNotHoldOnToTheFileThatAKilledWriterMadeForTheLog) {
  reopen({.segment_bytes = 64 << 10});
  detail::Engine& engine = detail::Handle::engine_of(db);
  const detail::Place next = engine.segments().containing(engine.control().written)->end;
  detail::write_blank_segment(engine.location(), engine.segments().path_of(next), 64 << 10);
  const auto write_into_its_successor = [&] {
    while (engine.control().written < next + 1024) write_history(db, 10, random);
  };
  const Revision rebuilt = rebuild(path, {.progress = meanwhile(write_into_its_successor)});
  EXPECT_EQ(rebuilt, db.revision());
  EXPECT_EQ(verify_database(path).floor, 0U);
}

TEST_F(Compact, WorksBesideAWriterThatMigratesAndTrims) {
  std::atomic<bool> done = false;
  const std::jthread writer([&] {
    for (int round = 0; round < rounds(10, 200); ++round) {
      write_history(db, 50, random);
      db.trim(db.revision() - 5, {.force = true});
    }
    done = true;
  });
  for (int round = 0; !done && !HasFailure(); ++round) {
    EXPECT_NO_THROW(round % 2 == 0 ? compact(path).revision : rebuild(path));
    EXPECT_NO_THROW(verify_database(path));
  }
}

TEST_F(Compact, EndsBesideAProgramThatNeverStopsMigrating) {
  constexpr int most_migrations = 10000;
  const Schema other = things_with(R"(stored: "counters")", R"(stored: "counters", history: "1w")");
  std::atomic<int> migrations = 0;
  const std::jthread migrator([&](const std::stop_token& stop) {
    while (!stop.stop_requested() && ++migrations < most_migrations) {
      db.migrate(migrations % 2 == 1 ? other : things::schema());
    }
  });
  ASSERT_TRUE(eventually([&] { return migrations > 1; }, std::chrono::microseconds(100)));
  for (int round = 0; round < 4; ++round) compact(path);
  EXPECT_LT(migrations, most_migrations);
  verify_database(path);
}

TEST_F(Compact, KillAtAnyStepOfTheSwitchLeavesLiveHandlesOneFileAndOneLockFile) {
  enum class Moment { before_rename, after_rename, after_lock_file };
  for (const Moment moment :
       {Moment::before_rename, Moment::after_rename, Moment::after_lock_file}) {
    write_history(db, 20, random);
    db.fold();
    Child killed([&] {
      HookedFiles files;
      files.on_replace = [&](const HookedFiles::Call& call) {
        if (moment != Moment::before_rename) call.proceed();
        if (moment == Moment::after_lock_file) std::filesystem::remove(tables + "-lock");
        std::raise(SIGKILL);
      };
      compact(path, {.database = {.clock = detail::platform_with(files)}});
    });
    ASSERT_EQ(killed.wait(), 128 + SIGKILL);

    // Another process's folds spare this snapshot only if both use the same lock file.
    const Snapshot held = db.snapshot();
    const std::string expected = contents(held);
    Child folder([&] {
      const Database other = Database::open(path, {.durability = Durability::buffered});
      for (int round = 0; round < 6; ++round) {
        write_history(other, 10, random);
        other.fold();
      }
    });
    ASSERT_EQ(folder.wait(), 0);
    EXPECT_EQ(contents(held), expected);
    EXPECT_EQ(verify_database(path).revision, db.revision());
  }
}

TEST_F(Compact, IsRefusedInsideAWriteAndGivesUpWaitingForAWriter) {
  db.write({}, [&](WriteTxn&) {
    EXPECT_TRUE(throws(ErrorCode::misuse, {"wait for itself"}, [&] { compact(path); }));
    std::jthread([&] {
      const Options impatient{.lock_timeout = std::chrono::milliseconds(20)};
      EXPECT_TRUE(throws(ErrorCode::timed_out, {"another writer"},
                         [&] { compact(path, {.database = impatient}); }));
    }).join();
  });
  EXPECT_FALSE(std::filesystem::exists(path + "/tables.unfinished"));
}

}  // namespace
}  // namespace wakedb::testing
