#include <array>
#include <atomic>
#include <thread>

#include "db/fixture.h"
#include "os/lock_file.h"

namespace wakedb::testing {
namespace {

using namespace std::chrono_literals;

class Waiting : public DatabaseTest {
 protected:
  /// Takes a lock as a paused process would have.
  std::unique_ptr<detail::LockFile> hold(detail::Lock lock) const {
    auto holder = std::make_unique<detail::LockFile>(path + "/identity", true);
    EXPECT_TRUE(holder->try_exclusive(lock));
    return holder;
  }
};

TEST_F(Waiting, IncrementsThatReadThroughTheDatabaseAreNeverLost) {
  set_counter(db, "n", 0);
  {
    std::array<std::jthread, 4> threads;
    for (std::jthread& thread : threads) {
      thread = std::jthread([&] {
        for (int i = 0; i < 100; ++i) {
          db.write({}, [&](WriteTxn& txn) {
            things::Counter row = db.get(things::counters, "n").value();
            ++row.value;
            txn.put(things::counters, row);
          });
        }
      });
    }
  }
  EXPECT_EQ(counter(db.snapshot(), "n"), 400);
}

TEST_F(Waiting, LockTimeoutDoesNotLimitTheWaitForASync) {
  std::unique_ptr<detail::LockFile> syncer;
  std::string waited_for;
  reopen({.lock_timeout = 0ms, .on_wait = [&](std::string_view what, Duration) {
            waited_for = what;
            syncer.reset();
            return true;
          }});
  syncer = hold(detail::Lock::syncer);
  EXPECT_EQ(set_counter(db, "n", 1).revision, 1U);
  EXPECT_EQ(waited_for, "a sync of the log");
  db.close();
}

TEST_F(Waiting, HandlerEndsAWaitAndLeavesNoLockBehind) {
  reopen({.on_wait = [](std::string_view, Duration waited) { return waited < 150ms; }});
  auto writer = hold(detail::Lock::writer);
  EXPECT_TRUE(throws(ErrorCode::timed_out, {"another writer"}, [&] { set_counter(db, "n", 1); }));
  writer.reset();
  writer = hold(detail::Lock::writer);
  writer.reset();

  auto syncer = hold(detail::Lock::syncer);
  EXPECT_TRUE(throws(ErrorCode::outcome_unknown, {"a sync"}, [&] { set_counter(db, "n", 2); }));
  syncer.reset();
  EXPECT_EQ(set_counter(db, "n", 3).revision, 2U);
}

TEST_F(Waiting, TimedWritersOfSeveralHandlesExcludeEachOther) {
  set_counter(db, "n", 0);
  std::atomic<int> committed = 0;
  {
    std::array<std::jthread, 3> threads;
    for (std::jthread& thread : threads) {
      thread = std::jthread([&] {
        const Database own = Database::open(path, {.lock_timeout = 60s});
        for (int i = 0; i < 100; ++i) {
          own.write({}, [](WriteTxn& txn) {
            txn.update(things::counters, "n", [](things::Counter& row) { ++row.value; });
          });
          ++committed;
        }
      });
    }
  }
  EXPECT_EQ(counter(db.snapshot(), "n"), committed.load());
}

TEST_F(Waiting, EndlessWaitForACommitInsideAWriteIsRefused) {
  LogReader log = db.read_log(0);
  db.write({}, [&](WriteTxn&) {
    EXPECT_TRUE(throws(ErrorCode::misuse, {"for ever"}, [&] { db.wait_past(0); }));
    EXPECT_TRUE(throws(ErrorCode::misuse, {"for ever"}, [&] { log.next(); }));
    EXPECT_FALSE(log.next(1ms));
  });
}

}  // namespace
}  // namespace wakedb::testing
