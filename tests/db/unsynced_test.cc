#include <wakedb/admin.h>

#include <thread>

#include "db/fixture.h"
#include "os/platform.h"
#include "support/hooked_files.h"

namespace wakedb::testing {
namespace {

using things::counters;

/// Only the test's own thread can sync, so an asynchronous commit stays invisible until it does.
class Unsynced : public DatabaseTest {
 protected:
  Unsynced() {
    files_.on_sync = [own = std::this_thread::get_id()](const HookedFiles::Call& call) {
      if (std::this_thread::get_id() != own) throw Error(ErrorCode::io, "held back");
      call.proceed();
    };
    reopen({.clock = detail::platform_with(files_), .on_error = [](const BackgroundError&) {}});
    set_counter(db, "n", 1);
  }

  void TearDown() override { db.close(); }

  void commit_unseen(const Database::TxnFunction& function) {
    const Revision seen = db.revision();
    db.write_async({}, function);
    ASSERT_EQ(db.revision(), seen);
  }

  void set_unseen(std::int64_t value) {
    commit_unseen([&](WriteTxn& txn) { txn.put(counters, {.name = "n", .value = value}); });
  }

 private:
  HookedFiles files_;
};

TEST_F(Unsynced, WriteCanNameTheRevisionThatItBuildsOn) {
  set_unseen(2);
  db.write({}, [&](WriteTxn& txn) { EXPECT_EQ(counter(db.snapshot_at(txn.revision()), "n"), 2); });
  set_unseen(3);
  db.write({},
           [&](WriteTxn& txn) { EXPECT_EQ(db.read_log(txn.revision()).position().revision, 3U); });
  set_unseen(4);
  db.write({}, [&](WriteTxn& txn) {
    for (const Change& change : db.diff(txn.revision(), 1)) txn.apply(change);
  });
  EXPECT_EQ(counter(db.snapshot(), "n"), 1);
}

TEST_F(Unsynced, EveryReadInsideAWriteHasAllEarlierCommits) {
  const Database other = Database::open(path, {.read_only = true});
  LogReader log = other.read_log(1);
  const std::vector<std::function<std::int64_t()>> reads = {
      [&] { return db.get(counters, "n")->value; },
      [&] { return other.get(counters, "n")->value; },
      [&] { return counter(db.snapshot(), "n").value(); },
      [&] { return db.revision(); },
      [&] { return db.stats().revision; },
      [&] { return db.history(counters, "n").size(); },
      [&] { return db.revision_at(db.clock().now()); },
      [&] { return backup(path, directory / "backup"); },
      [&] { return wakedb::replay(path, directory / "replay"); },
      [&] {
        while (log.next(Wait::none())) {
        }
        return log.position().revision;
      }};
  std::int64_t value = 1;
  for (const auto& read : reads) {
    set_unseen(++value);
    db.write({}, [&](WriteTxn&) { EXPECT_EQ(read(), value); });
  }
}

TEST_F(Unsynced, MigrationIsRefusedOnlyOnceTheRowsInItsWayAreVisible) {
  commit_unseen([](WriteTxn& txn) {
    for (const int id : {1, 2})
      txn.put(things::tasks, {.project = "web", .id = id, .owner = "ana"});
  });
  const Schema stricter = things_with("unique: \"", "unique: \"one_each=owner; ");
  EXPECT_TRUE(throws(ErrorCode::unique_violation, {"one_each"}, [&] { db.migrate(stricter); }));
  EXPECT_EQ(db.revision(), 2U);
}

TEST_F(Unsynced, TrimIsRefusedOnlyOnceTheConsumerInItsWayIsVisible) {
  const Position start = db.read_log(0).position();
  commit_unseen([&](WriteTxn& txn) { txn.set_consumer_position("slow", start); });
  EXPECT_TRUE(throws(ErrorCode::conflict, {"slow"}, [&] { db.trim(1); }));
  EXPECT_EQ(db.snapshot().consumer_position("slow"), start);
}

}  // namespace
}  // namespace wakedb::testing
