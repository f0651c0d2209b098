#include <gtest/gtest.h>
#include <unistd.h>
#include <wakedb/admin.h>

#include <algorithm>
#include <set>

#include "crash/ledger.h"
#include "crash/system_faults.h"
#include "crash/workload.h"
#include "db/fixture.h"
#include "os/file_system.h"
#include "support/child.h"
#include "support/files.h"

namespace wakedb::testing {
namespace {

using things::tasks;

constexpr std::int64_t last_task = 8;
constexpr Revision last_revision = last_task + 1;

/// With these, a step is four pages.
const Options small_folds = {.max_unfolded_bytes = 64 << 10, .max_table_bytes = 64 << 20};

/// Leaves a backlog of several steps, which puts and erases.
Database with_backlog(const std::string& path) {
  Database db = Database::open(path, things::schema(), small_folds);
  set_counter(db, "large", 0, 64 << 10);
  db.fold();
  for (std::int64_t id = 1; id <= last_task; ++id) {
    things::Task task = {.project = "p", .id = id, .tags = std::vector<std::string>()};
    for (int tag = 0; tag < 60; ++tag) task.tags->push_back(std::to_string(tag));
    db.write({}, [&](WriteTxn& txn) {
      txn.insert(tasks, task);
      txn.erase(tasks, "p", id - 2);
    });
  }
  return db;
}

void check_whole(const Reader& reader) {
  const std::vector<std::int64_t> live = {last_task - 1, last_task};
  require(reader.revision() == last_revision, "a commit was lost");
  require(ids(reader.scan(tasks)) == live, "the table has the wrong rows");
  require(ids(reader.scan(tasks.by_tag, "7")) == live, "the index has the wrong rows");
}

/// Folds with every call failing after the first few. False if it needed no more than those.
bool interrupt_fold(const Database& db, std::uint64_t calls) {
  const SystemFaults faults({.after = calls, .persistent = true});
  try {
    db.fold();
  } catch (const Error& error) {
    require(error.code() == ErrorCode::io, error.what());
  }
  return !faults.struck().empty();
}

/// False if the fold had no more steps than that. Each makes one sync, of its pages.
bool fail_after_steps(const Database& db, std::uint64_t steps) {
  const SystemFaults faults({.after = steps, .persistent = true, .only = "fdatasync"});
  return throws(ErrorCode::io, {"tables.mdb"}, [&] { db.fold(); });
}

class SteppedFold : public ::testing::Test {
 protected:
  SteppedFold() { keep_temporary_files_in_memory(); }
};

TEST_F(SteppedFold, ProcessThatDiesAtAnyCallLosesNothing) {
  struct Outcome {
    bool interrupted = true;
    std::uint64_t steps = 0;
  };
  const auto outcome = make_shared_with_children<Outcome>();
  std::set<std::uint64_t> steps_taken;
  for (std::uint64_t calls = 0; outcome->interrupted; ++calls) {
    SCOPED_TRACE(calls);
    const TempDirectory directory;
    const std::string path = directory / "db";
    Child child([&] {
      const Database db = with_backlog(path);
      const Snapshot earlier = db.snapshot();
      outcome->interrupted = interrupt_fold(db, calls);
      check_whole(earlier);
      try {
        outcome->steps = db.stats().oldest_snapshot.value().steps_behind;
      } catch (const Error& error) {
        require(asks_to_reopen(error), error.what());
      }
      ::_exit(0);
    });
    ASSERT_EQ(child.wait(), 0);
    steps_taken.insert(outcome->steps);

    verify_database(path);
    backup(path, directory / "backup");
    for (const std::string& copy : {path, directory / "backup"}) {
      const Database db = Database::open(copy, small_folds);
      check_whole(db.snapshot());
      const Snapshot past = db.snapshot_at(4);
      EXPECT_EQ(ids(past.scan(tasks)), (std::vector<std::int64_t>{2, 3}));
      db.fold();
      check_whole(db.snapshot());
      db.close();
      verify_database(copy);
    }
  }
  EXPECT_GE(steps_taken.size(), 5U) << "the fold did not stop between its ends";
}

TEST_F(SteppedFold, HandleThatLagsNeverSeesAMixOfTwoStates) {
  const TempDirectory directory;
  const Database lagging = Database::open(directory.path(), things::schema(), small_folds);
  const Snapshot empty = lagging.snapshot();
  const Database db = with_backlog(directory.path());
  ASSERT_TRUE(fail_after_steps(db, 3));
  check_whole(lagging.snapshot());
  EXPECT_EQ(empty.scan(tasks).count(), 0U);
}

TEST_F(SteppedFold, MigrationAndTrimFollowOneThatFailedHalfWay) {
  const TempDirectory directory;
  const Database db = with_backlog(directory.path());
  ASSERT_TRUE(fail_after_steps(db, 3));
  db.write({}, [](WriteTxn& txn) { txn.erase(tasks, "p", last_task); });
  migrate_ledger(db, 1);
  ASSERT_TRUE(fail_after_steps(db, 2));
  db.trim(last_revision);
  EXPECT_EQ(db.stats().folded_revision, last_revision + 2);
  const Snapshot snapshot = db.snapshot();
  EXPECT_EQ(snapshot.scan_index("tasks", "added_1").count(), 1U);
  check_whole(db.snapshot_at(last_revision));
  verify_database(directory.path());
}

TEST_F(SteppedFold, GoesOnFromTheStepThatFailed) {
  const TempDirectory directory;
  const Database db = with_backlog(directory.path());
  int tries = 0;
  while (fail_after_steps(db, 1)) {
    ASSERT_LT(++tries, 20) << "it does the same step again";
    check_whole(db.snapshot());
  }
  EXPECT_GE(tries, 4);
  EXPECT_EQ(db.stats().folded_revision, last_revision);
  verify_database(directory.path());
}

TEST_F(SteppedFold, LogThatEndsShortOfTheReachIsDamage) {
  const TempDirectory directory;
  Child child([&] {
    const Database db = with_backlog(directory.path());
    require(fail_after_steps(db, 3), "the fold was too short");
    ::_exit(0);
  });
  ASSERT_EQ(child.wait(), 0);

  // Without the control file, only the tables show that the last record was synced.
  detail::FileSystem& files = detail::FileSystem::system();
  files.remove(directory / "control");
  std::vector<std::string> names = files.list(directory / "log");
  std::erase_if(names, [](const std::string& name) { return !name.ends_with(".log"); });
  const std::string last = directory / ("log/" + std::ranges::max(names));
  const std::size_t offset = read_file(last).find_last_not_of('\0');
  files.open(last, detail::FileSystem::Access::write)->write_zeros(offset, 1);
  EXPECT_TRUE(
      throws(ErrorCode::damaged, {"revision 9"}, [&] { Database::open(directory.path()); }));
}

}  // namespace
}  // namespace wakedb::testing
