#include "reconcile/work_queue.h"

#include <gtest/gtest.h>

#include <set>

#include "reconcile/work_board.h"
#include "support/manual_clock.h"

namespace wakedb::detail {
namespace {

using namespace std::chrono_literals;

TEST(Backoff, DoublesUpToItsLongest) {
  const Backoff backoff{.first = 1s, .longest = 5s};
  EXPECT_EQ(backoff.delay_after(1), 1s);
  EXPECT_EQ(backoff.delay_after(3), 4s);
  EXPECT_EQ(backoff.delay_after(4), 5s);
  EXPECT_EQ(backoff.delay_after(UINT64_MAX), 5s);
  EXPECT_EQ(backoff.delay_after(3, 1), 3s);
  EXPECT_EQ((Backoff{.longest = Duration::max()}).delay_after(1000), Duration::max());
}

TEST(RateLimiter, AllowsABurstAndThenItsRateAndSavesNoMoreThanABurst) {
  RateLimiter limiter(RateLimit{.per_second = 10, .burst = 3});
  const auto calls_at = [&](Duration time) {
    int calls = 0;
    for (; limiter.allowed_at() <= Instant(time); ++calls) limiter.spend(Instant(time));
    return calls;
  };
  EXPECT_EQ(calls_at(0s), 3);
  EXPECT_EQ(calls_at(99ms), 0);
  EXPECT_EQ(calls_at(100ms), 1);
  EXPECT_EQ(calls_at(1h), 3);
}

class Queueing : public ::testing::Test {
 protected:
  explicit Queueing(const ReconcilerOptions& options = {.backoff = {.first = 1s, .jitter = 0}})
      : queue(options, holds, 1) {}

  void event(const std::string& key, Revision revision) {
    queue.add(key, {.hold = {.since = revision, .resume = Position{revision - 1}}});
    holds.set_read({revision});
  }
  std::string take() {
    const std::string* key = queue.take(Instant(now));
    return key != nullptr ? *key : "nothing";
  }
  std::optional<KeyFailure> finish(const std::string& key, const Outcome& outcome) {
    return queue.finish(key, outcome,
                        {Instant(now), Time(std::chrono::floor<Time::duration>(now))});
  }
  /// Moves on to when the next key is due, and returns how long that took.
  Duration wait() {
    const Duration before = std::exchange(now, queue.next_due().value().time_since_epoch());
    return now - before;
  }
  Revision storable() const { return holds.bookmark().position.revision; }

  const Outcome down = Outcome::retry("down");
  Duration now{};
  Holds holds;
  WorkQueue queue;
};

TEST_F(Queueing, AWaitingKeyIsQueuedOnce) {
  for (const char* key : {"b", "a", "b"}) event(key, 1);
  EXPECT_EQ(take(), "b");
  EXPECT_EQ(take(), "a");
  EXPECT_EQ(take(), "nothing");
}

TEST_F(Queueing, AKeyAddedWhileRunningRunsAgainAfterwards) {
  event("a", 1);
  EXPECT_EQ(take(), "a");
  event("a", 2);
  event("a", 3);
  EXPECT_EQ(take(), "nothing");
  EXPECT_FALSE(holds.reconciled_through(1));
  EXPECT_EQ(storable(), 0U);
  finish("a", Outcome::done());
  EXPECT_TRUE(holds.reconciled_through(1));
  EXPECT_FALSE(holds.reconciled_through(2));
  EXPECT_EQ(storable(), 1U);
  finish(take(), Outcome::done());
  EXPECT_TRUE(holds.reconciled_through(3));
  EXPECT_EQ(storable(), 3U);
  EXPECT_EQ(take(), "nothing");
}

TEST_F(Queueing, ARecordStandsInForThePositionExceptForEventsThatARetryMayMiss) {
  event("a", 1);
  finish(take(), down);
  event("a", 2);
  EXPECT_EQ(storable(), 2U);
  EXPECT_FALSE(holds.reconciled_through(1));
  EXPECT_EQ(queue.take_changes().at(0)->since, 1U);

  wait();
  EXPECT_EQ(take(), "a");
  event("a", 3);
  finish("a", Outcome::done());
  EXPECT_FALSE(queue.take_changes().at(0));
  EXPECT_EQ(storable(), 2U);
  EXPECT_TRUE(holds.reconciled_through(2));
}

TEST_F(Queueing, AnEventDuringATerminalAttemptIsNotLost) {
  event("a", 1);
  EXPECT_EQ(take(), "a");
  event("a", 2);
  finish("a", Outcome::terminal("bad"));
  EXPECT_EQ(storable(), 1U);
  EXPECT_EQ(finish(take(), Outcome::terminal("bad"))->attempts, 2U);
  EXPECT_EQ(storable(), 2U);
  EXPECT_EQ(queue.next_due(), std::nullopt);
}

TEST_F(Queueing, ASuccessThatAsksForARequeueResetsTheBackoff) {
  event("a", 1);
  for (const Duration expected : {1s, 2s, 4s, 8s, 16s}) {
    finish(take(), down);
    EXPECT_EQ(wait(), expected);
  }
  finish(take(), Outcome::requeue_after(5min));
  EXPECT_FALSE(queue.has_failure_beyond(Tolerated::no_failure));
  EXPECT_EQ(wait(), 5min);
  EXPECT_EQ(finish(take(), down)->attempts, 1U);
  EXPECT_EQ(wait(), 1s);
}

TEST_F(Queueing, ARequeueIsStoredAgainOnlyIfItIsSooner) {
  event("a", 1);
  finish(take(), Outcome::requeue_after(1h));
  EXPECT_EQ(queue.take_changes().size(), 1U);
  event("a", 2);
  finish(take(), Outcome::requeue_after(1min));
  EXPECT_EQ(queue.take_changes().at(0)->due, Time(1min));
  wait();
  finish(take(), Outcome::requeue_after(Duration::max()));
  EXPECT_FALSE(queue.has_changes());
  EXPECT_EQ(take(), "nothing");
}

TEST_F(Queueing, AFailureThatRepeatsAtTheCapIsNotStoredAgainUntilTheStop) {
  event("a", 1);
  std::size_t stores = 0;
  for (int attempt = 0; attempt < 100; ++attempt) {
    finish(take(), down);
    stores += queue.take_changes().size();
    wait();
  }
  EXPECT_EQ(stores, 7U);
  queue.include_repeats();
  EXPECT_EQ(queue.take_changes().at(0)->failures, 100U);
  finish(take(), Outcome::retry("another reason"));
  EXPECT_EQ(queue.take_changes().size(), 1U);
  wait();
  finish(take(), Outcome::terminal("another reason"));
  EXPECT_EQ(queue.take_changes().size(), 1U);
  event("a", 2);
  finish(take(), Outcome::terminal("another reason"));
  EXPECT_FALSE(queue.has_changes());
}

TEST_F(Queueing, ATimerThatComesDueAfterAWaitBeganDoesNotHoldItUp) {
  event("a", 1);
  finish(take(), Outcome::requeue_after(5s));
  wait();
  EXPECT_EQ(take(), "a");
  EXPECT_TRUE(queue.attempted(Instant(4s), queue.next_ticket()));
  EXPECT_FALSE(queue.attempted(Instant(5s), queue.next_ticket()));
  event("a", 2);
  EXPECT_FALSE(queue.attempted(Instant(4s), queue.next_ticket()));
  finish("a", Outcome::done());
  EXPECT_FALSE(queue.attempted(Instant(4s), queue.next_ticket()));
  finish(take(), Outcome::done());
  EXPECT_TRUE(queue.attempted(Instant(5s), queue.next_ticket()));
}

TEST(Sweeping, RowsFromBeforeATrimWillNotDoForTheResyncThatItCalledFor) {
  const testing::ManualClock clock;
  const ReconcilerOptions options;
  Bookkeeper bookkeeper(clock, [] {});
  WorkBoard board(clock, options, bookkeeper);
  board.activate({.position = {3}, .in_snapshot = true}, {});
  board.skip_to({7});
  EXPECT_EQ(board.begin_sweep(), Revision{7});
}

TEST_F(Queueing, ARestoredBackoffOutlastsNoMoreThanItsLongest) {
  queue.restore({{7, {.key = "a", .failures = 3, .due = Time(24h), .since = 5}}}, {}, false);
  holds.set_read({9});
  EXPECT_TRUE(holds.reconciled_through(4));
  EXPECT_FALSE(holds.reconciled_through(5));
  EXPECT_EQ(wait(), 1min);
  EXPECT_EQ(finish(take(), down)->attempts, 4U);
}

TEST_F(Queueing, ARequeueStoredUnderAClockAheadWaitsNoLongerThanItsDelay) {
  queue.restore({{7, {.key = "a", .due = Time(87600h), .delay = 5min}}}, {}, false);
  EXPECT_EQ(wait(), 5min);
}

TEST_F(Queueing, ALongReasonIsCutBetweenCharacters) {
  std::string reason = "x";
  while (reason.size() < 100'000) reason += "é";
  event("a", 1);
  const std::string kept = finish(take(), Outcome::retry(reason))->reason;
  EXPECT_LT(kept.size(), 2010U);
  EXPECT_TRUE(kept.ends_with("é..."));
}

class QueueingInAStorm : public Queueing {
 protected:
  QueueingInAStorm()
      : Queueing({.backoff = {.first = 1s, .longest = 1min},
                  .rate_limit = RateLimit{.per_second = 1, .burst = 1001},
                  .retry_limit = RateLimit{.per_second = 10, .burst = 5}}) {}
};

TEST_F(QueueingInAStorm, RetriesOfAThousandKeysSpreadOutAndAHealthyKeyIsServedAtOnce) {
  for (int key = 0; key < 1000; ++key) event(std::to_string(key), 1);
  std::set<Time> due;
  for (int key = 0; key < 1000; ++key) due.insert(*finish(take(), down)->retry_at);
  EXPECT_GT(due.size(), 900U);
  EXPECT_GE(*due.begin(), Time(750ms));
  EXPECT_LE(*due.rbegin(), Time(1s));

  now = 1s;
  event("healthy", 2);
  finish(take(), down);
  EXPECT_EQ(take(), "healthy");
  for (int retry = 1; retry < 5; ++retry) finish(take(), down);
  EXPECT_EQ(take(), "nothing");
  event("another", 3);
  EXPECT_EQ(take(), "another");
  EXPECT_EQ(wait(), 100ms);
}

TEST_F(QueueingInAStorm, AKeyThatFailsTenThousandTimesStaysAtTheCap) {
  event("a", 1);
  for (int attempt = 1; attempt <= 10'000; ++attempt) {
    finish(take(), down);
    const Duration delay = wait();
    ASSERT_LE(delay, 1min);
    ASSERT_GE(delay, attempt > 6 ? 45s : 750ms);
  }
  EXPECT_EQ(queue.failures().at(0).attempts, 10'000U);
}

}  // namespace
}  // namespace wakedb::detail
