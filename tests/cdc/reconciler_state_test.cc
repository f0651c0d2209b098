// What a reconciler stores, retries and waits for.

#include <thread>

#include "cdc/converging_fixture.h"

namespace wakedb::testing {
namespace {

using namespace tracker;
using namespace std::chrono_literals;

TEST_F(Converging, ARestartDoesOnlyWhatChangedMeanwhileAndItsStartKeys) {
  for (const char* name : {"ana", "bo"}) add_person(name);
  options.start_keys = {"all"};
  EXPECT_EQ(calls_of_one_run(), (Lines{"all", "ana", "bo"}));
  remove_person("bo");
  EXPECT_EQ(calls_of_one_run(), (Lines{"all", "bo"}));
  EXPECT_EQ(world, Names{"ana"});
}

TEST_F(Converging, ADeleteOfAnotherTypeStillEndsAFailure) {
  add_person("ana");
  options.types = {"Tidy"};
  answer("ana", Outcome::terminal("no room"));
  EXPECT_EQ(calls_of_one_run(), Lines{"ana"});
  answer("ana", std::nullopt);
  remove_person("ana");
  EXPECT_EQ(calls_of_one_run(), Lines{"ana"});
  EXPECT_TRUE(status("mirror").failures.empty());
}

TEST_F(Converging, RetryStateSurvivesARestartAndHoldsNoLogBack) {
  const std::string long_key(20'000, 'k');
  options.start_keys = {long_key};
  answer(long_key, Outcome::terminal("too long"));
  answer("ana", down);
  add_person("ana");
  calls_of_one_run();
  EXPECT_EQ(db.trim(add_draft() - 1).floor, 1U);

  options.start_keys = {};
  const Reconciler reconciler(db, options);
  EXPECT_EQ(calls(reconciler, 999ms), Lines{});
  EXPECT_EQ(calls(reconciler, 1ms), Lines{"ana"});
  const std::vector<KeyFailure> failures = status("mirror").failures;
  ASSERT_EQ(failures.size(), 2U);
  EXPECT_EQ(failures[0].attempts, 2U);
  EXPECT_EQ(failures[0].reason, "down");
  EXPECT_EQ(failures[0].retry_at, ManualClock::start + 3s);
  EXPECT_TRUE(failures[1].key == long_key && failures[1].terminal());
  EXPECT_EQ(status("mirror").lag, 0U);
}

TEST_F(Converging, ATimedRequeueSurvivesARestart) {
  answer("ana", Outcome::requeue_after(1h));
  add_person("ana");
  calls_of_one_run();
  EXPECT_EQ(status("mirror").requeued, 1U);
  answer("ana", std::nullopt);
  const Reconciler reconciler(db, options);
  EXPECT_EQ(calls(reconciler, 59min), Lines{});
  EXPECT_TRUE(reconciled(reconciler, 1));
  EXPECT_EQ(calls(reconciler, 1min), Lines{"ana"});
  EXPECT_EQ(status("mirror").requeued, 0U);
}

TEST_F(Converging, ATerminalKeyWaitsForAnEventOrItsOwner) {
  options.resync = 1h;
  answer("ana", Outcome::terminal("bad"));
  add_person("ana");
  const Reconciler reconciler(db, options);
  EXPECT_EQ(calls(reconciler), Lines{"ana"});
  EXPECT_EQ(calls(reconciler, 24h), Lines{});
  reconciler.enqueue("ana");
  EXPECT_EQ(calls(reconciler), Lines{"ana"});
  reconciler.resync();
  EXPECT_EQ(calls(reconciler), Lines{"ana"});
  EXPECT_FALSE(reconciled(reconciler, 1));
  answer("ana", std::nullopt);
  remove_person("ana");
  EXPECT_EQ(calls(reconciler), Lines{"ana"});
  EXPECT_TRUE(reconciled(reconciler, 2));
}

TEST_F(Converging, FinishingWaitsForRetriesButNotForKeysThatFailedForGood) {
  answer("ana", Outcome::terminal("bad"));
  answer("bo", down);
  for (const char* name : {"ana", "bo", "cy"}) add_person(name);
  calls_of_one_run();
  const Reconciler reconciler(db, options);
  EXPECT_EQ(calls(reconciler), Lines{});
  EXPECT_FALSE(reconciler.wait_finished(Wait::none()));

  answer("bo", Outcome::terminal("gone"));
  EXPECT_EQ(calls(reconciler, 1s), Lines{"bo"});
  EXPECT_TRUE(reconciler.wait_finished(Wait::none()));
  EXPECT_FALSE(reconciler.wait_settled(Wait::none()));
  EXPECT_EQ(reconciler.failures().size(), 2U);

  answer("ana", down);
  reconciler.enqueue("ana");
  EXPECT_EQ(calls(reconciler), Lines{"ana"});
  EXPECT_FALSE(reconciler.wait_finished(Wait::none()));
  answer("ana", std::nullopt);
  EXPECT_EQ(calls(reconciler, 1h), Lines{"ana"});
  EXPECT_TRUE(reconciler.wait_finished(Wait::none()));
  EXPECT_EQ(reconciler.failures().size(), 1U);
}

TEST_F(Converging, AFatalOutcomeReachesTheOwnerAndLeavesItsKeyToTheNextInstance) {
  Reconciler reconciler(db, options);
  calls(reconciler);
  answer("ana", Outcome::fatal("bad credentials"));
  add_person("ana");
  EXPECT_TRUE(throws(ErrorCode::fatal_outcome, {}, [&] { reconciler.wait_stopped(); }));
  EXPECT_TRUE(throws(ErrorCode::fatal_outcome, {}, [&] { reconciler.wait_settled(); }));
  answer("ana", std::nullopt);
  EXPECT_TRUE(Reconciler(db, options).wait_settled());
  EXPECT_EQ(world, Names{"ana"});
  EXPECT_TRUE(throws(ErrorCode::fatal_outcome, {}, [&] { reconciler.stop(); }));
}

TEST_F(Converging, AFullDiskOnlyDelaysTheStoring) {
  Reconciler reconciler(db, options);
  calls(reconciler);
  answer("ana", down);
  add_person("ana");
  calls(reconciler);
  writes_to_refuse = 1;
  EXPECT_EQ(calls(reconciler, 1s), Lines{"ana"});
  EXPECT_LT(writes_to_refuse, 0);
  EXPECT_TRUE(reconciler.active());
  EXPECT_EQ(status("mirror").failures.at(0).attempts, 2U);
}

TEST_F(Converging, AWaitForAFixedRevisionEndsThoughCommitsNeverDo) {
  options.reconcile = [&, record = options.reconcile](const Attempt& attempt) {
    add_person(std::to_string(db.revision()));
    return record(attempt);
  };
  for (const char* name : {"ana", "bo"}) add_person(name);
  Reconciler reconciler(db, options);
  EXPECT_TRUE(reconciler.wait_attempted_through(2));
  reconciler.stop();
  EXPECT_TRUE(world.contains("ana") && world.contains("bo"));
}

TEST_F(Converging, AFailureToStoreReachesTheOwnerAndLosesNoKey) {
  answer("ana", down);
  ReconcilerOptions filling = options;
  filling.reconcile = [&](const Attempt& attempt) {
    disk_stays_full = true;
    return options.reconcile(attempt);
  };
  Reconciler reconciler(db, filling);
  calls(reconciler);
  add_person("ana");
  ASSERT_TRUE(reconciler.wait_attempted_through(1));
  EXPECT_TRUE(throws(ErrorCode::no_space, {}, [&] { reconciler.stop(); }));
  EXPECT_TRUE(throws(ErrorCode::no_space, {}, [&] { reconciler.wait_stopped(); }));
  disk_stays_full = false;
  EXPECT_EQ(status("mirror").lag, 1U);
}

TEST_F(Converging, ItsOwnWritesDoNotWakeIt) {
  options.reconcile = [&, record = options.reconcile](const Attempt& attempt) {
    db.write({.type = Edit, .actor = "mirror"}, [](WriteTxn& txn) { txn.put(people, {"ana"}); });
    std::jthread([attempt] {
      attempt.write({.type = Edit}, [](WriteTxn& txn) { txn.put(people, {"bo"}); });
    }).join();
    return record(attempt);
  };
  const Reconciler reconciler(db, options);
  calls(reconciler);
  reconciler.enqueue("first");
  EXPECT_EQ(calls(reconciler), Lines{"first"});
  EXPECT_TRUE(reconciled(reconciler, 2));
}

TEST_F(Converging, AFailingHandlerThatWritesANewStatusEachTimeFollowsTheBackoff) {
  options.topics = {"Task"};
  options.wake_on_own_writes = true;
  options.reconcile = [&, record = options.reconcile](const Attempt& attempt) {
    db.write({.type = Edit, .actor = "mirror"},
             [](WriteTxn& txn) { txn.update(tasks, "web", 1, [](Task& task) { ++task.count; }); });
    return record(attempt);
  };
  answer("web/1", down);
  put({.project = "web", .id = 1});
  const Reconciler reconciler(db, options);
  std::vector<int> attempted_at;
  for (int second = 0; second < 20; ++second) {
    for (std::size_t n = calls(reconciler, second == 0 ? 0s : 1s).size(); n > 0; --n) {
      attempted_at.push_back(second);
    }
  }
  EXPECT_EQ(attempted_at, (std::vector{0, 1, 3, 7, 15}));
}

TEST_F(Converging, DuringAnOutageTheDelayGrowsWithFailuresAndNotWithEvents) {
  options.topics = {"Task"};
  options.keys = [](const Event&) { return Lines{"all"}; };
  answer("all", down);
  const Reconciler reconciler(db, options);
  std::size_t attempts = 0;
  for (int id = 0; id < 100; ++id) {
    put({.project = "web", .id = id});
    attempts += calls(reconciler).size();
    attempts += calls(reconciler, 600ms).size();
  }
  EXPECT_EQ(attempts, 6U);
  answer("all", std::nullopt);
  EXPECT_EQ(calls(reconciler, 32s), Lines{"all"});
  EXPECT_TRUE(reconciled(reconciler, 100));
}

TEST_F(Converging, TwoReconcilersOnARowKeepTheirOwnStatusWhileOneRetries) {
  const Reconciler other(
      db, {.name = "other", .reconcile = [](const auto&) { return Outcome::requeue_after(24h); }});
  answer("ana", down);
  const Reconciler reconciler(db, options);
  calls(reconciler);
  add_person("ana");
  ASSERT_TRUE(other.wait_settled());
  EXPECT_EQ(calls(reconciler), Lines{"ana"});
  EXPECT_EQ(calls(reconciler, 1s), Lines{"ana"});
  const std::vector<ConsumerStatus> both = consumer_statuses(db);
  EXPECT_EQ(both.at(0).failures.at(0).attempts, 2U);
  EXPECT_TRUE(both.at(1).failures.empty() && both[1].requeued == 1 && both[1].lag == 0);
}

TEST_F(Converging, AWaitForAFailedDeleteDoesNotSucceedEarlyAndTheRowMadeAgainExists) {
  const Revision made = add_person("ana");
  const Reconciler reconciler(db, options);
  calls(reconciler);
  answer("ana", down);
  const Revision deleted = remove_person("ana");
  calls(reconciler);
  EXPECT_TRUE(reconciled(reconciler, made));
  EXPECT_FALSE(reconciled(reconciler, deleted));
  const Revision made_again = add_person("ana");
  calls(reconciler, 1s);
  EXPECT_FALSE(reconciled(reconciler, deleted));
  world.clear();
  answer("ana", std::nullopt);
  calls(reconciler, 2s);
  EXPECT_TRUE(reconciled(reconciler, made_again));
  EXPECT_EQ(world, Names{"ana"});
}

TEST_F(Converging, AnIdleOneWritesNothingThroughResyncsRequeuesAndRestarts) {
  list_the_world();
  options.resync = 1min;
  options.resync_on_start = true;
  answer("bo", Outcome::requeue_after(1min));
  for (const char* name : {"ana", "bo"}) add_person(name);
  calls_of_one_run();
  const int before = records_written;
  Reconciler reconciler(db, options);
  for (int minute = 0; minute < 20; ++minute) EXPECT_GE(calls(reconciler, 1min).size(), 2U);
  reconciler.stop();
  EXPECT_EQ(records_written, before);
}

TEST_F(Converging, OneThatIsNotDurableRunsReadOnlyBesideTheRealOne) {
  const Reconciler real(db, {.name = "mirror", .reconcile = [&](const auto&) { return down; }});
  add_person("ana");
  ASSERT_TRUE(real.wait_attempted());
  const int before = records_written;
  options.durable = false;
  const Database reading = Database::open(db.path(), {.read_only = true});
  EXPECT_EQ(calls(Reconciler(reading, options)), Lines{"ana"});
  EXPECT_EQ(calls_of_one_run(), Lines{"ana"});
  EXPECT_EQ(records_written, before);
}

TEST_F(Converging, AStandbyTakesOverWhenTheActiveOneStops) {
  Reconciler first(db, options);
  calls(first);
  const Reconciler second(db, options);
  EXPECT_TRUE(first.active() && !second.active());
  options.stand_by = false;
  EXPECT_TRUE(throws(ErrorCode::busy, {"mirror"}, [&] { calls_of_one_run(); }));
  first.stop();
  add_person("ana");
  EXPECT_EQ(calls(second), Lines{"ana"});
}

TEST_F(Converging, AConsumerAndAReconcilerCannotShareAName) {
  calls_of_one_run();
  EXPECT_TRUE(throws(ErrorCode::conflict, {"mirror"}, [&] { Consumer::open(db, {"mirror"}); }));
  drop_consumer(db, "mirror");
  Consumer::open(db, {"mirror"});
  EXPECT_TRUE(throws(ErrorCode::conflict, {"mirror"}, [&] { calls_of_one_run(); }));
}

TEST_F(Converging, ABacklogIsReadOnlyAsFastAsTheRateLimitLetsItBeWorkedOff) {
  calls_of_one_run();
  for (int person = 0; person < 500; ++person) add_person(std::to_string(person));
  std::atomic<Revision> read = 0;
  options.keys = [&](const Event& event) {
    ++read;
    return Lines{std::string(event.key())};
  };
  options.rate_limit = {.per_second = 1, .burst = 100};
  options.max_queued = 10;
  const Reconciler reconciler(db, options);
  for (Revision allowed = 100; allowed <= 500; allowed += 100) {
    ASSERT_TRUE(reconciler.wait_reconciled(allowed));
    std::this_thread::sleep_for(5ms);
    EXPECT_EQ(world.size(), allowed);
    EXPECT_LE(read, allowed + 20);
    if (allowed < 500) clock.advance(100s);
  }
}

}  // namespace
}  // namespace wakedb::testing
