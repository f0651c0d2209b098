#include "cdc/shop_fixture.h"
#include "support/eventually.h"

namespace wakedb::testing {
namespace {

using namespace std::chrono_literals;

class Erasure : public ShopTest {
 protected:
  Lines frames(const SubscribeOptions& options) const {
    Subscription feed = subscribe(db, options);
    Lines lines;
    while (const auto batch = feed.next(Wait::none())) lines.push_back(to_json(*batch));
    return lines;
  }

  static ReconcilerOptions mailer(const Outcome& outcome) {
    return {.name = "mailer",
            .topics = {"Customer"},
            .reconcile = [outcome](const std::string&) { return outcome; },
            .on_failure = [](const KeyFailure&) {}};
  }
  void run_once(const ReconcilerOptions& options) const {
    Reconciler reconciler(db, options);
    ASSERT_TRUE(reconciler.wait_attempted());
    reconciler.stop();
  }

  Lines failing_keys() const {
    const ConsumerStatus status = consumer_status(db, "mailer").value();
    Lines keys;
    for (const KeyFailure& failure : status.failures) keys.push_back(failure.key);
    return keys;
  }
  ::testing::AssertionResult mailer_holds_back(int id) const {
    return throws(ErrorCode::conflict, {"mailer"}, [&] { forget_customer(id); });
  }
};

TEST_F(Erasure, AnErasedChangeIsABatchThatNamesItsTopic) {
  db.write({.actor = "shop"}, [](WriteTxn& txn) {
    put(txn, "customers", R"({"id":1,"login":"ana"})");
    put(txn, "customers", R"({"id":2,"login":"bo"})");
    put(txn, "orders", R"({"id":7})");
  });
  remove_customer(1);
  remove_customer(2);
  forget_customer(1);
  forget_customer(2);

  Subscription feed = subscribe(db, {.start = Start::floor()});
  const Batch first = *feed.next(Wait::none());
  EXPECT_EQ(describe(first), Lines{"Order Inserted insert 7"});
  ASSERT_EQ(first.erased_topics().size(), 1U);
  EXPECT_EQ(first.erased_topics()[0], "Customer");
  EXPECT_EQ(first.actor(), "shop");

  EXPECT_EQ(frames({.topics = {{"Customer", "cy"}}, .start = Start::after(1)}),
            (Lines{R"({"Index":2,"Revision":2,"Erased":["Customer"],"Events":[]})",
                   R"({"Index":3,"Revision":3,"Erased":["Customer"],"Events":[]})"}));
  const Lines orders = frames({.topics = {"Order"}, .start = Start::floor()});
  ASSERT_EQ(orders.size(), 1U);
  EXPECT_EQ(orders[0].find("Erased"), std::string::npos);
}

TEST_F(Erasure, ALiveRowsLastChangeIsAnInsertThatIsMarked) {
  set_login(1, "ana");
  set_login(1, "nobody");
  forget_customer(1);
  set_login(1, "bo");

  Subscription feed = subscribe(db, {.start = Start::after(1)});
  const Batch marked = *feed.next(Wait::none());
  EXPECT_TRUE(marked[0].past_erased());
  EXPECT_EQ(marked[0].previous_key(), "nobody");
  EXPECT_EQ(to_json(marked),
            R"({"Index":2,"Revision":2,"Events":[{"Topic":"Customer","Type":"Inserted",)"
            R"("Op":"insert","Key":"nobody","Namespace":"","FilterKeys":null,"Index":2,)"
            R"("Erased":true,"Payload":{"Customer":{"id":1,"login":"nobody"}}}]})");
  const Batch later = *feed.next(Wait::none());
  EXPECT_FALSE(later[0].past_erased());
}

TEST_F(Erasure, AnUpdateThatNoLongerMatchesIsReportedAsErased) {
  set_login(1, "ana");
  set_login(1, "nobody");
  forget_customer(1);
  const Lines erased{R"({"Index":2,"Revision":2,"Erased":["Customer"],"Events":[]})"};
  const Start start = Start::after(1);
  EXPECT_EQ(frames({.topics = {{"Customer", "ana"}}, .start = start, .complete = true}), erased);
  EXPECT_EQ(frames({.types = {"Updated"}, .start = start}), erased);
  // It never matched this one, which looks only at the row that an update leaves.
  EXPECT_EQ(frames({.topics = {{"Customer", "ana"}}, .start = start}), Lines());
}

TEST_F(Erasure, AConsumerMovesOverBatchesWithNoEvents) {
  Consumer consumer = Consumer::open(db, {.name = "mailer"}).value();
  set_login(1, "ana");
  remove_customer(1);
  EXPECT_TRUE(mailer_holds_back(1));
  EXPECT_EQ(forget_customer(1, {.force = true}).held_back_by, Lines{"mailer"});
  set_login(2, "bo");
  EXPECT_EQ(acknowledge_all(consumer), Lines{"bo"});
  EXPECT_EQ(consumer_status(db, "mailer")->lag, 0U);
}

TEST_F(Erasure, AReconcilerFindsAKeyThatWasErasedUnreadByAResync) {
  CalledKeys called;
  const ReconcilerOptions options{
      .name = "mailer", .topics = {"Customer"}, .reconcile = called.function(), .existing = [] {
        return Lines{"ana"};
      }};
  set_login(1, "ana");
  run_once(options);
  called.take();
  remove_customer(1);
  forget_customer(1, {.force = true});
  run_once(options);
  EXPECT_EQ(called.take(), CalledKeys::Keys{"ana"});
}

TEST_F(Erasure, AFailureUnderAnEarlierEventKeyHoldsItBack) {
  set_login(1, "ana");
  set_login(2, "bo");
  run_once(mailer(Outcome::terminal("no such mailbox")));
  set_login(1, "nobody");
  ReconcilerOptions options = mailer(Outcome::done());
  options.keys = [](const Event& event) { return Lines{std::string(event.key())}; };
  run_once(options);
  ASSERT_EQ(failing_keys(), (Lines{"ana", "bo"}));

  EXPECT_TRUE(mailer_holds_back(1));
  const Forgotten dry = forget_customer(1, {.dry_run = true, .force = true});
  EXPECT_EQ(dry.held_back_by, Lines{"mailer"});
  EXPECT_EQ(failing_keys(), (Lines{"ana", "bo"}));
  EXPECT_EQ(db.history("customers", {1}).size(), 2U);

  const Forgotten forced = forget_customer(1, {.force = true});
  EXPECT_TRUE(forced.revision);
  EXPECT_EQ(forced.held_back_by, Lines{"mailer"});
  EXPECT_EQ(failing_keys(), Lines{"bo"});
}

TEST_F(Erasure, AFailureUnderThePrimaryKeyHoldsItBackToo) {
  set_login(1, "ana");
  remove_customer(1);
  for (const std::string key : {"1", "[1]"}) {
    ReconcilerOptions options = mailer(Outcome::terminal("no such mailbox"));
    options.start_keys = {key};
    run_once(options);
    EXPECT_TRUE(mailer_holds_back(1)) << key;
    drop_consumer(db, "mailer");
  }
}

TEST_F(Erasure, TheSameKeyInAnotherTopicIsAnotherRow) {
  add({"orders"});
  set_login(1, "ana");
  remove_customer(1);
  ReconcilerOptions options = mailer(Outcome::terminal("out of stock"));
  options.topics = {"Order"};
  run_once(options);
  EXPECT_EQ(forget_customer(1).held_back_by, Lines());
  EXPECT_EQ(failing_keys(), Lines{"1"});
}

TEST_F(Erasure, ARequeueHoldsItBackOnlyUnderAKeyThatIsToGo) {
  set_login(1, "ana");
  set_login(1, "nobody");
  set_login(2, "bo");
  const ReconcilerOptions options = mailer(Outcome::requeue_after(1h));
  run_once(options);
  remove_customer(2);
  run_once(options);
  ASSERT_EQ(consumer_status(db, "mailer")->requeued, 2U);
  EXPECT_TRUE(forget_customer(1).revision);
  EXPECT_TRUE(mailer_holds_back(2));
}

TEST_F(Erasure, ALiveRowWhoseFailureWasErasedIsTriedAtTheNextStart) {
  set_login(1, "ana");
  set_login(1, "nobody");
  {
    const Reconciler running(db, mailer(Outcome::terminal("ana has no mailbox")));
    ASSERT_TRUE(running.wait_attempted());
    forget_customer(1, {.force = true});
    ASSERT_TRUE(running.wait_attempted());
  }
  CalledKeys called;
  const ReconcilerOptions options{
      .name = "mailer", .topics = {"Customer"}, .reconcile = called.function()};
  run_once(options);
  EXPECT_EQ(called.take(), CalledKeys::Keys{"nobody"});
  run_once(options);
  EXPECT_EQ(called.take(), CalledKeys::Keys());
}

TEST_F(Erasure, ARunningReconcilerDoesNotStoreAnErasedFailureAgain) {
  Reconciler reconciler(db, mailer(Outcome::retry("no such mailbox")));
  set_login(1, "ana");
  remove_customer(1);
  ASSERT_TRUE(reconciler.wait_attempted());
  ASSERT_EQ(failing_keys(), Lines{"ana"});
  forget_customer(1, {.force = true});

  const std::uint64_t attempts = reconciler.failures().at(0).attempts;
  clock.advance(1min);
  ASSERT_TRUE(reconciler.wait_attempted());
  EXPECT_GT(reconciler.failures().at(0).attempts, attempts);
  reconciler.stop();
  EXPECT_EQ(failing_keys(), Lines());
}

TEST_F(Erasure, AReconcilerThatIsAtWorkOnTheRowHoldsItBack) {
  set_login(1, "ana");
  set_login(2, "bo");
  remove_customer(2);
  std::atomic<bool> may_finish = true;
  ReconcilerOptions options = mailer(Outcome::done());
  options.reconcile = [&](const std::string&) {
    eventually([&] { return may_finish.load(); });
    return Outcome::done();
  };
  const Reconciler reconciler(db, options);
  ASSERT_TRUE(reconciler.wait_settled());
  may_finish = false;
  remove_customer(1);
  EXPECT_TRUE(mailer_holds_back(1));
  EXPECT_TRUE(forget_customer(2).revision);
  may_finish = true;
  ASSERT_TRUE(reconciler.wait_settled());
  EXPECT_TRUE(forget_customer(1).revision);
}

}  // namespace
}  // namespace wakedb::testing
