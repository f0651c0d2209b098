#include <gtest/gtest.h>
#include <unistd.h>
#include <wakedb/admin.h>

#include <set>

#include "crash/system_faults.h"
#include "crash/workload.h"
#include "db/fixture.h"
#include "support/child.h"
#include "support/files.h"

namespace wakedb::testing {
namespace {

using things::tasks;

constexpr std::int64_t last_task = 8;
constexpr Revision last_revision = last_task + 1;

/// With these, tables of a megabyte are large, and a step is about a hundred keys.
const Options small_folds = {.max_unfolded_bytes = 64 << 10, .max_table_bytes = 64 << 20};

/// Leaves a backlog of several steps, in which later steps erase what earlier ones put.
Database with_backlog(const std::string& path) {
  Database db = Database::open(path, things::schema(), small_folds);
  set_counter(db, "large", 0, 1 << 20);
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

class SteppedFold : public ::testing::Test {
 protected:
  SteppedFold() { keep_temporary_files_in_memory(); }
};

TEST_F(SteppedFold, ProcessThatDiesAtAnyCallLosesNothing) {
  const auto interrupted = make_shared_with_children<bool>();
  std::set<Revision> checkpoints;
  *interrupted = true;
  for (std::uint64_t calls = 0; *interrupted; ++calls) {
    SCOPED_TRACE(calls);
    const TempDirectory directory;
    Child child([&] {
      const Database db = with_backlog(directory.path());
      const Snapshot earlier = db.snapshot();
      *interrupted = interrupt_fold(db, calls);
      check_whole(earlier);
      ::_exit(0);
    });
    ASSERT_EQ(child.wait(), 0);

    verify_database(directory.path());
    const Database db = Database::open(directory.path(), small_folds);
    checkpoints.insert(db.stats().folded_revision);
    check_whole(db.snapshot());
    db.fold();
    check_whole(db.snapshot());
    db.close();
    verify_database(directory.path());
  }
  EXPECT_GE(checkpoints.size(), 5U) << "the fold did not stop between its ends";
  EXPECT_TRUE(checkpoints.contains(last_revision));
}

TEST_F(SteppedFold, GoesOnFromTheStepThatFailed) {
  const TempDirectory directory;
  const Database db = with_backlog(directory.path());
  std::set<Revision> checkpoints;
  // A step makes one sync, of its pages.
  while (db.stats().folded_revision < last_revision) {
    const SystemFaults faults({.after = 1, .persistent = true, .only = "fdatasync"});
    try {
      db.fold();
    } catch (const Error& error) {
      ASSERT_EQ(error.code(), ErrorCode::io);
    }
    ASSERT_TRUE(checkpoints.insert(db.stats().folded_revision).second);
    check_whole(db.snapshot());
  }
  EXPECT_GE(checkpoints.size(), 4U);
  db.close();
  verify_database(directory.path());
}

}  // namespace
}  // namespace wakedb::testing
