#include <wakedb/admin.h>

#include <atomic>
#include <thread>

#include "db/fixture.h"
#include "handle.h"
#include "os/platform.h"
#include "support/eventually.h"
#include "support/hooked_files.h"
#include "support/manual_clock.h"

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
    files_.on_start_sync = [this](const std::string&) { ++early_starts; };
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

  std::atomic<int> early_starts = 0;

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

TEST_F(Unsynced, ShortCommitIsSentToTheDiskAtOnceOnlyAmongCommitsThatSyncAlone) {
  const auto is_sent_at_once = [&](const std::function<void()>& commit) {
    early_starts = 0;
    commit();
    return early_starts == 1;
  };
  EXPECT_TRUE(is_sent_at_once([&] { set_counter(db, "n", 2); }));

  set_unseen(3);
  EXPECT_FALSE(is_sent_at_once([&] { set_counter(db, "n", 4); }));
  // This one might be the first of another group.
  EXPECT_FALSE(is_sent_at_once([&] { set_counter(db, "n", 5); }));
  EXPECT_TRUE(is_sent_at_once([&] { set_counter(db, "n", 6); }));
}

using ReplayBesideBufferedWriter = DatabaseTest;

TEST_F(ReplayBesideBufferedWriter, FailedSyncStopsTheReplayAndHasTheWriterRewriteItsCommits) {
  // While this stands still, the writer does not sync each half second.
  ManualClock clock;
  HookedFiles writer_files;
  std::atomic<int> log_writes = 0;
  writer_files.on_write = [&](const HookedFiles::Call& call) {
    if (call.path.starts_with(path + "/log/")) ++log_writes;
    call.proceed();
  };
  reopen(
      {.durability = Durability::buffered, .clock = detail::platform_with(writer_files, &clock)});

  HookedFiles failing_files;
  failing_files.on_sync = [&](const HookedFiles::Call& call) {
    if (call.path.starts_with(path + "/")) throw Error(ErrorCode::io, "the disk is failing");
    call.proceed();
  };
  const ReplayOptions failing{.database = {.clock = detail::platform_with(failing_files)}};
  EXPECT_TRUE(throws(ErrorCode::io, {"the disk is failing"}, [&] {
    // The first commit starts one background sync, which may spare one replay its own.
    for (const int value : {1, 2}) {
      set_counter(db, "n", value);
      log_writes = 0;
      wakedb::replay(path, directory / std::to_string(value), failing);
    }
  }));

  db.sync();
  EXPECT_GT(log_writes, 0);
  EXPECT_EQ(wakedb::replay(path, directory / "copy"), db.revision());
  db.close();
}

/// A buffered commit was written whole, but its write failed and it could not be wiped. Whoever
/// takes the writer lock next keeps it.
class CommitInDoubt : public DatabaseTest {
 protected:
  CommitInDoubt() {
    files_.on_write = [this](const HookedFiles::Call& call) {
      const bool is_log = call.path.ends_with(".log");
      if (!is_log || !fail_writes_ || ++failed_writes_ == 1) call.proceed();
      if (is_log && fail_writes_) throw Error(ErrorCode::io, "the disk failed");
    };
    files_.on_sync = [this](const HookedFiles::Call& call) {
      if (fail_syncs) throw Error(ErrorCode::io, "the disk failed");
      call.proceed();
    };
    reopen(options);
    set_counter(db, "n", 1);
  }

  void TearDown() override {
    fail_syncs = false;
    db.close();
  }

  void leave_one() {
    db.sync();
    fail_writes_ = true;
    EXPECT_TRUE(throws(ErrorCode::outcome_unknown, {}, [&] { set_counter(db, "n", 2); }));
    fail_writes_ = false;
    fail_syncs = true;
  }

 private:
  HookedFiles files_;
  std::atomic<bool> fail_writes_ = false;
  std::atomic<int> failed_writes_ = 0;

 protected:
  std::atomic<bool> fail_syncs = false;
  const Options options{.durability = Durability::buffered,
                        .clock = detail::platform_with(files_),
                        .on_error = [](const BackgroundError&) {}};
};

TEST_F(CommitInDoubt, ACloseThatKeepsItFailsIfItCannotSyncIt) {
  leave_one();
  EXPECT_TRUE(throws(ErrorCode::outcome_unknown, {"failed"}, [&] { db.close(); }));
}

TEST_F(CommitInDoubt, AHandleThatShowsItMustSyncItThoughItWroteNothing) {
  const Database other = Database::open(path, options);
  leave_one();
  other.write({}, [](WriteTxn&) {});
  ASSERT_EQ(other.revision(), 2U);
  EXPECT_TRUE(throws(ErrorCode::outcome_unknown, {"failed"}, [&] { other.close(); }));
}

TEST_F(CommitInDoubt, AHandleThatHasOnlyReadSyncsWhatAnotherCouldNot) {
  const Database other = Database::open(path, {.durability = Durability::buffered});
  db.sync();
  set_counter(db, "n", 2);
  fail_syncs = true;
  const detail::Control& control = detail::Handle::engine_of(other).control();
  EXPECT_TRUE(eventually([&] { return control.synced == control.written; }));
}

}  // namespace
}  // namespace wakedb::testing
