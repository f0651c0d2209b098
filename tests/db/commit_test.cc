#include <poll.h>
#include <wakedb/limits.h>

#include <future>
#include <thread>

#include "db/fixture.h"
#include "support/manual_clock.h"

namespace wakedb::testing {
namespace {

using namespace std::chrono_literals;
using things::counters;
using Commits = DatabaseTest;
using Log = DatabaseTest;
using Bookkeeping = DatabaseTest;

void increment(WriteTxn& txn) {
  txn.put(counters, {.name = "n", .value = counter(txn, "n").value_or(0) + 1});
}

void nothing(WriteTxn&) {}

bool is_readable(int descriptor, int timeout_milliseconds) {
  pollfd wanted{descriptor, POLLIN, 0};
  return ::poll(&wanted, 1, timeout_milliseconds) == 1;
}

TEST_F(Commits, ThreadsLoseNoUpdateAndSeeTheirOwnCommits) {
  reopen(small_limits);
  {
    std::vector<std::jthread> threads(8);
    for (std::jthread& thread : threads) {
      thread = std::jthread([&] {
        for (int i = 0; i < 200; ++i) {
          const Commit commit = db.write({}, increment);
          const Snapshot snapshot = db.snapshot();
          EXPECT_GE(snapshot.revision(), commit.revision);
          EXPECT_EQ(counter(snapshot, "n"), snapshot.revision());
        }
      });
    }
  }
  EXPECT_EQ(counter(db.snapshot(), "n"), 1600);
}

TEST_F(Commits, AsynchronousCommitsBuildOnOneAnotherAndBecomeDurableUnasked) {
  std::vector<PendingCommit> pending;
  pending.reserve(500);
  for (int i = 0; i < 500; ++i) pending.push_back(db.write_async({}, increment));
  ASSERT_TRUE(db.wait_past(499, 60s));
  EXPECT_TRUE(pending.back().ready());
  EXPECT_EQ(pending[41].wait().revision, 42U);
  EXPECT_EQ(counter(db.snapshot(), "n"), 500);
}

TEST_F(Commits, WriteThatChangesNothingReturnsOnlyOnceWhatItReadIsVisible) {
  for (Revision revision = 1; revision <= 50; ++revision) {
    db.write_async({}, increment);
    EXPECT_EQ(db.write({}, nothing).revision, revision);
    EXPECT_EQ(db.revision(), revision);
  }
}

TEST_F(Commits, CallersIndexIsStoredRepeatedAndNeverLowered) {
  EXPECT_EQ(db.last_index(), std::nullopt);
  db.write({.index = 10}, increment);
  EXPECT_EQ(db.write({.index = 12}, nothing).revision, 1U);
  reopen();
  EXPECT_EQ(db.last_index(), 12U);
  EXPECT_TRUE(
      throws(ErrorCode::conflict, {"11", "12"}, [&] { db.write({.index = 11}, increment); }));
  db.write({}, increment);
  LogReader log = db.read_log(0);
  EXPECT_EQ(log.next()->index(), 10U);
  EXPECT_EQ(log.next()->index(), 12U);
}

TEST_F(Commits, TransactionLargerThanSegmentsAndTheFoldBoundIsAdmitted) {
  reopen(small_limits);
  for (int i = 1; i <= 3; ++i) set_counter(db, "large", i, 1 << 20);
  reopen(small_limits);
  EXPECT_EQ(counter(db.snapshot(), "large"), 3);
}

TEST_F(Commits, BacklogStaysWithinItsBoundBesideALongSnapshot) {
  reopen({.durability = Durability::buffered, .max_unfolded_bytes = 64 << 10});
  const Snapshot early = db.snapshot();
  for (int i = 0; i < 1000; ++i) {
    set_counter(db, std::to_string(i % 10), i, 500);
    ASSERT_LT(db.stats().unfolded_bytes, 72U << 10U);
  }
  EXPECT_EQ(early.scan(counters).count(), 0U);
  EXPECT_GT(db.stats().oldest_snapshot->steps_behind, 0U);
}

TEST_F(Commits, FoldGoesInStepsThatReuseEachOthersPages) {
  reopen({.durability = Durability::buffered, .max_unfolded_bytes = 1 << 20});
  const auto rewrite = [&](int first, int stride) {
    db.write({}, [&](WriteTxn& txn) {
      for (int i = first; i < 8000; i += stride) {
        txn.put(counters, {.name = std::to_string(i),
                           .value = stride,
                           .payload = std::vector<std::uint8_t>(400)});
      }
    });
    db.fold();
  };
  rewrite(0, 1);
  const std::uint64_t loaded_bytes = db.stats().tables_file_bytes;
  // Both change nearly every page.
  rewrite(0, 4);
  EXPECT_LT(db.stats().tables_file_bytes, loaded_bytes * 3 / 2);

  const Snapshot before = db.snapshot();
  rewrite(0, 2);
  EXPECT_GT(db.stats().oldest_snapshot->steps_behind, 10U);
  EXPECT_EQ(db.stats().unfolded_bytes, 0U);
  EXPECT_EQ(db.stats().tables.at(0).rows, 8000U);
  EXPECT_EQ(counter(before, "7998"), 1);
  EXPECT_EQ(counter(db.snapshot(), "7998"), 2);
}

TEST_F(Log, RecordsWhoWhyAndATimeThatASmallStepDoesNotTakeBack) {
  ManualClock clock;
  reopen({.clock = &clock});
  db.write({.type = "Count", .actor = "ana", .reason = "ticket 12"}, increment);
  clock.skew(-1min);
  db.write({}, increment);
  clock.advance(61min);
  db.write({}, increment);
  {
    LogReader log = db.read_log(0);
    const Transaction first = *log.next();
    EXPECT_EQ(first.type(), "Count");
    EXPECT_EQ(first.actor(), "ana");
    EXPECT_EQ(first.reason(), "ticket 12");
    EXPECT_EQ(first.time(), ManualClock::start);
    EXPECT_EQ(log.next()->time(), ManualClock::start);
    EXPECT_EQ(log.next()->time(), ManualClock::start + 1h);
  }
  EXPECT_EQ(db.revision_at(ManualClock::start + 59min), 2U);
  EXPECT_EQ(db.revision_at(ManualClock::start + 1h), 3U);
  EXPECT_TRUE(throws(ErrorCode::not_found, {}, [&] { db.revision_at(Time()); }));
  reopen();
}

TEST_F(Log, SeekingToEveryRevisionAcrossReopensGivesTheRecordAskedFor) {
  for (int i = 1; i <= 120; ++i) {
    set_counter(db, "n", i, std::size_t(i % 7) * 1500);
    if (i % 3 == 0) db.write({.index = i}, nothing);
    if (i < 30 || i % 10 == 0) reopen(small_limits);
  }
  for (Revision after = 0; after < 120; ++after) {
    LogReader log = db.read_log(after);
    const Transaction next = *db.read_log(log.position()).next();
    EXPECT_EQ(next.revision(), after + 1);
    EXPECT_EQ(next.changes()[0].after(counters)->value(), after + 1);
  }
  EXPECT_FALSE(db.read_log(120).next(Wait::none()));
}

TEST_F(Log, PositionFromAnotherHistoryIsRefused) {
  const Database other = Database::open(directory / "other", things::schema());
  db.write({}, increment);
  other.write({}, increment);
  EXPECT_TRUE(
      throws(ErrorCode::other_history, {}, [&] { db.read_log(other.snapshot().position()); }));
  EXPECT_TRUE(throws(ErrorCode::other_history, {"ends at 1"}, [&] { db.read_log(2); }));
}

TEST_F(Log, ReaderWaitsForACommitATimeoutAStopOrAClose) {
  LogReader log = db.read_log(0);
  EXPECT_FALSE(log.next(1ms));
  auto woken = std::async(std::launch::async, [&] { return log.next()->revision(); });
  db.write({}, increment);
  EXPECT_EQ(woken.get(), 1U);

  std::stop_source stop;
  auto stopped =
      std::async(std::launch::async, [&] { return log.next(stop.get_token()).has_value(); });
  stop.request_stop();
  EXPECT_FALSE(stopped.get());

  auto closed = std::async(std::launch::async, [&] { log.next(); });
  db.close();
  EXPECT_TRUE(throws(ErrorCode::misuse, {"closed"}, [&] { closed.get(); }));
}

TEST_F(Log, DescriptorIsReadableUntilAllIsRead) {
  LogReader log = db.read_log(0);
  const int descriptor = log.descriptor();
  for (Revision revision = 1; revision <= 20; ++revision) {
    while (is_readable(descriptor, 1)) EXPECT_FALSE(log.next(Wait::none()));
    db.write({}, increment);
    ASSERT_TRUE(is_readable(descriptor, 60000));
    EXPECT_EQ(log.next(Wait::none())->revision(), revision);
    EXPECT_TRUE(is_readable(descriptor, 0));
  }
}

TEST_F(Bookkeeping, TakesNoRevisionAndSurvivesFoldsAndReopens) {
  db.write({}, increment);
  const Position position = db.snapshot().position();
  const std::string odd_key("a\0b", 3);
  const Commit commit = db.write({}, [&](WriteTxn& txn) {
    txn.set_consumer_position("mailer", position);
    txn.set_note("mailer", odd_key, "");
    txn.set_note("mailer", "b", "later");
    txn.set_note("mail", "a", "another's");
    EXPECT_EQ(txn.note("mailer", "b"), "later");
  });
  EXPECT_EQ(commit.revision, 1U);
  EXPECT_FALSE(db.read_log(1).next(Wait::none()));
  reopen();
  before_and_after_fold([&](const Snapshot& snapshot) {
    EXPECT_EQ(snapshot.position(), position);
    EXPECT_EQ(snapshot.consumers().at(0).name, "mailer");
    EXPECT_EQ(snapshot.consumer_position("mailer"), position);
    EXPECT_EQ(snapshot.notes("mailer").size(), 2U);
    EXPECT_EQ(snapshot.notes("mailer", "a").at(0).key, odd_key);
  });
  db.write({}, [](WriteTxn& txn) { EXPECT_TRUE(txn.drop_consumer("mailer")); });
  const Snapshot snapshot = db.snapshot();
  EXPECT_TRUE(snapshot.consumers().empty());
  EXPECT_TRUE(snapshot.notes("mailer").empty());
  EXPECT_EQ(snapshot.note("mail", "a"), "another's");
}

TEST_F(Bookkeeping, OneInstanceOfAConsumerIsActiveAtATime) {
  auto first = db.lock_consumer("mailer");
  EXPECT_TRUE(db.consumer_is_active("mailer"));
  EXPECT_FALSE(db.lock_consumer("mailer", Wait::none()));
  EXPECT_TRUE(db.lock_consumer("other", Wait::none()));
  first.reset();
  EXPECT_FALSE(db.consumer_is_active("mailer"));
  EXPECT_TRUE(db.lock_consumer(std::string(limits::consumer_name_bytes, 'x')));
  EXPECT_TRUE(throws(ErrorCode::limit_exceeded, {"128"},
                     [&] { db.lock_consumer(std::string(limits::consumer_name_bytes + 1, 'x')); }));
}

}  // namespace
}  // namespace wakedb::testing
