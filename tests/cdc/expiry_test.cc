#include <semaphore>

#include "cdc/shop_fixture.h"
#include "support/eventually.h"

namespace wakedb::testing {
namespace {

class Expiry : public ShopTest {
 protected:
  Subscription after(Revision revision, std::vector<TopicFilter> topics,
                     std::optional<Revision> to = {}) const {
    return subscribe(db, {.topics = std::move(topics), .start = Start::after(revision), .to = to});
  }

  static ::testing::AssertionResult misses_beats(Subscription& feed) {
    return throws(ErrorCode::trimmed, {"beats", "expired"}, [&] { feed.next(Wait::none()); });
  }
};

TEST_F(Expiry, ASubscriberGetsAllThatPrecedesTheGapAndThenTrimmed) {
  add({"orders"});
  add_beats(3);
  add({"orders"});
  Subscription feed = after(0, {});
  expire_beats();

  EXPECT_EQ(describe(*feed.next(Wait::none())), Lines{"Order Inserted insert 1"});
  EXPECT_TRUE(misses_beats(feed));
  EXPECT_EQ(feed.position().revision, 1U);
  try {
    feed.next(Wait::none());
    ADD_FAILURE() << "it went on";
  } catch (const Error& error) {
    EXPECT_EQ(error.floor(), floor_of("beats"));
  }
}

TEST_F(Expiry, ATransactionThatLostSomeChangesIsNotDeliveredInPart) {
  add({"beats", "orders"});
  expire_beats();
  Subscription both = after(0, {"Beat", "Order"});
  EXPECT_TRUE(misses_beats(both));
  Subscription orders = after(0, {"Order"});
  EXPECT_EQ(drain(orders), Lines{"Order Inserted insert 1"});
}

TEST_F(Expiry, EventsAreGoneBeforeTheyAreOffTheDisk) {
  add_beats(2);
  add({"beats", "orders"});
  Subscription beats = after(0, {"Beat"});
  Subscription orders = after(0, {"Order"});
  clock.advance(std::chrono::hours(2));
  ASSERT_TRUE(eventually([&] {
    clock.advance(std::chrono::seconds(1));
    return floor_of("beats") == 3;
  }));
  ASSERT_EQ(db.stats().packs, 0U);
  EXPECT_TRUE(misses_beats(beats));
  EXPECT_EQ(drain(orders), Lines{"Order Inserted insert 3"});
}

TEST_F(Expiry, OtherTablesAreUndisturbedFromEveryPosition) {
  Subscription early = after(0, {"Order", "Load"});
  std::vector<Position> positions;
  for (int beat = 0; beat < 5; ++beat) {
    add({"beats"});
    positions.push_back(db.snapshot().position());
  }
  add({"orders"});
  add({"beats", "loads"});
  add_beats(2);
  expire_beats();
  ASSERT_EQ(floor_of("beats"), 9U);

  const Lines expected{"Order Inserted insert 6", "Load Inserted insert 7"};
  EXPECT_EQ(drain(early), expected);
  EXPECT_EQ(early.position(), db.snapshot().position());
  for (const Position position : positions) {
    Subscription feed =
        subscribe(db, {.topics = {"Order", "Load"}, .start = Start::after(position)});
    EXPECT_EQ(drain(feed), expected) << position.revision;
  }
}

TEST_F(Expiry, AStartAtTheTablesFloorMissesNothing) {
  add_beats(3);
  expire_beats();
  add({"beats"});
  Subscription at_floor = after(3, {"Beat"});
  EXPECT_EQ(drain(at_floor), Lines{"Beat Inserted insert 4"});
  Subscription below = after(2, {"Beat"});
  EXPECT_TRUE(misses_beats(below));
}

TEST_F(Expiry, FromTheFloorEachTableStartsAtItsOwn) {
  add({"beats", "orders"});
  add_beats(2);
  add({"loads"});
  expire_beats();
  add({"beats"});
  EXPECT_EQ(replay(db),
            (Lines{"Order Inserted insert 1", "Load Inserted insert 4", "Beat Inserted insert 5"}));
}

TEST_F(Expiry, FromTheFloorATableBeginsWhereverItsFloorIsWhenItIsReached) {
  add({"beats", "orders"});
  expire_beats();
  add({"beats"});
  Subscription feed = subscribe(db, {.start = Start::floor()});
  expire_beats();
  add({"beats"});
  add({"beats"});
  EXPECT_EQ(describe(*feed.next(Wait::none())), Lines{"Order Inserted insert 1"});
  EXPECT_EQ(describe(*feed.next(Wait::none())), Lines{"Beat Inserted insert 3"});
  // Once it has begun, it has no gap.
  expire_beats();
  EXPECT_TRUE(misses_beats(feed));
}

TEST_F(Expiry, AnEndInsideAnExpiredRunIsWhereItFinishes) {
  add({"orders"});
  add_beats(6);
  add({"orders"});
  expire_beats();

  Subscription feed = after(0, {"Order"}, 4);
  EXPECT_EQ(drain(feed), Lines{"Order Inserted insert 1"});
  EXPECT_TRUE(feed.finished());
  EXPECT_EQ(feed.position().revision, 4U);
  Subscription rest = subscribe(db, {.topics = {"Order"}, .start = Start::after(feed.position())});
  EXPECT_EQ(drain(rest), Lines{"Order Inserted insert 8"});

  Subscription beats = after(1, {"Beat"}, 4);
  EXPECT_TRUE(misses_beats(beats));
}

TEST_F(Expiry, WhatExpiresPastTheEndIsNotMissed) {
  add_beats(3);
  expire_beats();
  Subscription feed = subscribe(db, {.start = Start::floor(), .to = 3});
  add_beats(3);
  expire_beats();
  EXPECT_EQ(drain(feed), Lines());
  EXPECT_TRUE(feed.finished());
}

TEST_F(Expiry, AConsumerResumesBelowAFloorThatWasThereBeforeIt) {
  add({"orders"});
  add_beats(3);
  expire_beats();
  add({"beats"});
  ASSERT_TRUE(Consumer::open(db, {.name = "all"}));
  expire_beats();
  EXPECT_EQ(floor_of("beats"), 4U);

  Consumer consumer = Consumer::open(db, {.name = "all"}).value();
  EXPECT_EQ(acknowledge_all(consumer), (Lines{"1", "5"}));
}

TEST_F(Expiry, AConsumerCannotStoreAStartWhoseEventsAreGone) {
  add_beats(3);
  add({"orders"});
  expire_beats();
  EXPECT_TRUE(throws(ErrorCode::trimmed, {"beats"},
                     [&] { Consumer::open(db, {.name = "all", .start = Start::after(1)}); }));
  EXPECT_FALSE(consumer_status(db, "all"));

  Consumer orders =
      Consumer::open(db, {.name = "orders", .topics = {"Order"}, .start = Start::after(1)}).value();
  EXPECT_EQ(acknowledge_all(orders), Lines{"4"});
}

TEST_F(Expiry, RunningConsumersOfOtherTablesHoldNothingBack) {
  Consumer consumer = Consumer::open(db, {.name = "mailer", .topics = {"Order"}}).value();
  const std::jthread waiting([&](const std::stop_token& stop) { consumer.next(stop); });
  CalledKeys called;
  const Reconciler reconciler(
      db, {.name = "shipper", .topics = {"Order"}, .reconcile = called.function()});
  add_beats(5);
  ASSERT_TRUE(wait_for_consumer(db, "mailer", 5));
  ASSERT_TRUE(wait_for_consumer(db, "shipper", 5));
  expire_beats();
  EXPECT_EQ(floor_of("beats"), 5U);
}

TEST_F(Expiry, StoppedConsumersOfOtherTablesHoldNothingBackAndLearnOfItIfTheyWantMore) {
  ASSERT_TRUE(Consumer::open(db, {.name = "mailer", .topics = {"Order"}}));
  CalledKeys called;
  ASSERT_TRUE(
      Reconciler(db, {.name = "shipper", .topics = {"Order"}, .reconcile = called.function()})
          .wait_settled());
  add_beats(3);
  add({"orders"});
  expire_beats();
  EXPECT_EQ(floor_of("beats"), 4U);

  EXPECT_TRUE(
      throws(ErrorCode::trimmed, {"beats"}, [&] { Consumer::open(db, {.name = "mailer"}); }));
  Consumer consumer = Consumer::open(db, {.name = "mailer", .topics = {"Order"}}).value();
  EXPECT_EQ(acknowledge_all(consumer), Lines{"4"});
}

TEST_F(Expiry, AStoppedReconcilerIsWaitedFor) {
  CalledKeys called;
  const ReconcilerOptions options{
      .name = "watch", .topics = {"Beat"}, .reconcile = called.function()};
  add_beats(2);
  ASSERT_TRUE(Reconciler(db, options).wait_settled());
  called.take();
  add_beats(1);
  expire_beats();
  EXPECT_EQ(floor_of("beats"), 2U);

  ASSERT_TRUE(Reconciler(db, options).wait_settled());
  EXPECT_EQ(called.take(), CalledKeys::Keys{"3"});
}

TEST_F(Expiry, AReconcilerThatHoldsNoPositionResyncs) {
  std::binary_semaphore held(0);
  std::binary_semaphore released(0);
  const auto keys = [&](const Event& event) {
    if (event.op() == Event::Op::insert && event.key() == "1") {
      held.release();
      released.acquire();
    }
    return std::vector{std::string(event.key())};
  };
  CalledKeys called;
  const Reconciler reconciler(db, {.name = "watch",
                                   .topics = {"Beat"},
                                   .keys = keys,
                                   .reconcile = called.function(),
                                   .durable = false});
  ASSERT_TRUE(reconciler.wait_settled());
  add_beats(1);
  held.acquire();
  add_beats(2);
  expire_beats();
  released.release();
  EXPECT_EQ(floor_of("beats"), 3U);
  ASSERT_TRUE(reconciler.wait_reconciled(3));
  EXPECT_EQ(called.take(), (CalledKeys::Keys{"1", "2", "3"}));
}

}  // namespace
}  // namespace wakedb::testing
