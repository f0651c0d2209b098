#include <wakedb/json.h>
#include <wakedb/reconciler.h>

#include <array>
#include <atomic>
#include <ctime>
#include <latch>
#include <mutex>
#include <semaphore>
#include <thread>

#include "cdc/tracker_fixture.h"

namespace wakedb::testing {
namespace {

using namespace tracker;
using namespace std::chrono_literals;

class Reconciling : public TrackerTest {
 protected:
  // Options whose reconcile function records its key.
  ReconcilerOptions recording(std::vector<TopicFilter> topics = {}) {
    return {.name = "recorder", .topics = std::move(topics), .reconcile = [this](const auto& key) {
              const std::lock_guard lock(mutex_);
              calls_.push_back(key);
              return Outcome::done();
            }};
  }

  Lines calls_once_settled(const Reconciler& reconciler) {
    EXPECT_TRUE(reconciler.wait_settled(patience));
    const std::lock_guard lock(mutex_);
    return std::exchange(calls_, {});
  }

 private:
  std::mutex mutex_;
  Lines calls_;
};

TEST_F(Reconciling, ItSeesExistingRowsAndThenEveryChangeSilentOrNot) {
  edit([](WriteTxn& txn) { txn.put(leases, {.name = "old"}); });
  const Reconciler reconciler(db, recording({"Lease"}));
  EXPECT_EQ(calls_once_settled(reconciler), Lines{"old"});
  db.write({.type = Tidy}, [](WriteTxn& txn) {
    txn.erase(leases, "old");
    txn.put(leases, {.name = "new"});
  });
  EXPECT_EQ(calls_once_settled(reconciler), (Lines{"old", "new"}));
  add_person("ana");
  EXPECT_EQ(calls_once_settled(reconciler), Lines{});
}

TEST_F(Reconciling, KeysMayComeFromBothImages) {
  ReconcilerOptions options = recording({"Task"});
  options.keys = [](const Event& event) {
    Lines owners;
    for (const auto& task : {event.before(tasks), event.after(tasks)}) {
      if (task) owners.emplace_back(task->owner());
    }
    return owners;
  };
  for (const int id : {1, 2}) put({.project = "web", .id = id, .owner = "ana"});
  const Reconciler reconciler(db, options);
  EXPECT_EQ(calls_once_settled(reconciler), Lines{"ana"});
  put({.project = "web", .id = 1, .owner = "bo"});
  EXPECT_EQ(calls_once_settled(reconciler), (Lines{"ana", "bo"}));
}

TEST_F(Reconciling, SettlingIncludesTheOwnWritesThatItWakesOn) {
  const auto count_to_twenty = [&](const std::string&) {
    db.write({.type = Edit, .actor = "counter"}, [](WriteTxn& txn) {
      Task task = txn.get(tasks, "web", 1).value().to_value();
      task.count = std::min<std::int64_t>(task.count + 1, 20);
      txn.put(tasks, task);
    });
    return Outcome::done();
  };
  const Reconciler reconciler(
      db, {.name = "counter", .reconcile = count_to_twenty, .wake_on_own_writes = true});
  put({.project = "web", .id = 1});
  ASSERT_TRUE(reconciler.wait_settled(patience));
  EXPECT_EQ(db.revision(), 21U);
}

TEST_F(Reconciling, AFailingKeyIsRetriedAndHoldsUpOnlyWaitsForItsRevision) {
  std::atomic<bool> mended = false;
  std::counting_semaphore<> failed(0);
  ReconcilerOptions options = recording();
  options.reconcile = [&, record = options.reconcile](const Attempt& attempt) {
    if (attempt.key == "thrower" && !mended) throw std::runtime_error("no route");
    return attempt.key == "refuser" && !mended ? Outcome::retry("busy") : record(attempt);
  };
  options.on_failure = [&](const KeyFailure& failure) {
    if (failure.attempts == 3) failed.release();
  };
  options.backoff = {.first = 1ms, .longest = 4ms};
  const Reconciler reconciler(db, options);
  ASSERT_TRUE(reconciler.wait_settled(patience));

  const Revision healthy = add_person("ana");
  const Revision broken = add_person("thrower");
  add_person("refuser");
  ASSERT_TRUE(failed.try_acquire_for(patience) && failed.try_acquire_for(patience));
  EXPECT_TRUE(reconciler.wait_reconciled(healthy, patience));
  EXPECT_FALSE(reconciler.wait_reconciled(broken, 10ms));
  const std::vector<KeyFailure> failures = reconciler.failures();
  ASSERT_EQ(failures.size(), 2U);
  EXPECT_EQ(failures[0].key + " " + failures[0].reason, "refuser busy");
  EXPECT_EQ(failures[1].key + " " + failures[1].reason, "thrower no route");
  EXPECT_GE(failures[1].attempts, 3U);

  mended = true;
  EXPECT_EQ(calls_once_settled(reconciler).size(), 3U);
  EXPECT_TRUE(reconciler.failures().empty());
}

TEST_F(Reconciling, AKeyInBackoffDelaysNeitherOthersNorAStop) {
  std::latch served(1);
  const auto reconcile = [&](const std::string& key) {
    if (key == "bad") return Outcome::retry("no");
    served.count_down();
    return Outcome::done();
  };
  const Revision bad = add_person("bad");
  add_draft();
  Reconciler reconciler(
      db, {.name = "slow", .reconcile = reconcile, .backoff = {.first = 24h, .longest = 24h}});
  add_person("good");
  served.wait();
  ASSERT_TRUE(reconciler.wait_attempted(patience));
  EXPECT_FALSE(reconciler.wait_reconciled(bad, Wait::none()));
  reconciler.stop();
  EXPECT_EQ(reconciler.failures().at(0).attempts, 1U);
  EXPECT_FALSE(reconciler.wait_reconciled(bad));
}

TEST_F(Reconciling, AStopLetsTheRunningCallFinishAndStartsNoOther) {
  std::latch entered(1);
  std::latch released(1);
  int finished = 0;
  const auto reconcile = [&](const std::string&) {
    if (finished == 0) entered.count_down();
    released.wait();
    ++finished;
    return Outcome::done();
  };
  add_person("ana");
  add_person("bo");
  Reconciler reconciler(db, {.name = "blocked", .reconcile = reconcile});
  entered.wait();
  EXPECT_FALSE(reconciler.wait_stopped(1ms));
  const std::jthread releaser([&] {
    EXPECT_TRUE(reconciler.wait_stopped(patience));
    released.count_down();
  });
  reconciler.stop();
  EXPECT_EQ(finished, 1);
  reconciler.stop();
}

TEST_F(Reconciling, StoppingReachesARunningCallWhoseKeyIsLeftToTheNextInstance) {
  std::latch entered(1);
  const ReconcilerOptions options = recording();
  ReconcilerOptions slow = options;
  slow.reconcile = [&](const Attempt& attempt) {
    std::latch stopped(1);
    const std::stop_callback on_stop(attempt.stop, [&] { stopped.count_down(); });
    entered.count_down();
    stopped.wait();
    return Outcome::retry("stopped");
  };
  add_person("ana");
  Reconciler first(db, slow);
  entered.wait();
  first.stop();
  EXPECT_EQ(calls_once_settled(Reconciler(db, options)), Lines{"ana"});
}

TEST_F(Reconciling, AnAttemptWritesUnderItsNameAndCanReadACompoundKeyBack) {
  const auto count_call = [](const Attempt& attempt) {
    const Task key = key_from_json(tasks, attempt.key);
    attempt.write({.type = Edit}, [&](WriteTxn& txn) {
      txn.update(tasks, key.project, key.id, [](Task& task) { ++task.count; });
    });
    return Outcome::done();
  };
  put({.project = "a/b", .id = 7});
  const Reconciler reconciler(
      db, {.name = "counter",
           .topics = {std::string("Task")},
           .keys = [](const Event& event) { return Lines{key_to_json(event.row())}; },
           .reconcile = count_call});
  ASSERT_TRUE(reconciler.wait_settled(patience));
  EXPECT_EQ(db.get(tasks, "a/b", 7).value().count, 1);
  EXPECT_FALSE(db.get(tasks, "a", 7));
  EXPECT_EQ(db.read_log(1).next().value().actor(), "counter");
}

TEST_F(Reconciling, WorkersRunSideBySideButNeverOnOneKey) {
  constexpr int workers = 4;
  std::latch all_running(workers);
  std::array<std::atomic<int>, workers> inside{};
  std::array<std::atomic<std::int64_t>, workers> seen{};
  const auto reconcile = [&](const std::string& key) {
    const auto id = static_cast<unsigned>(key.back() - '0');
    EXPECT_EQ(++inside.at(id), 1);
    if (seen.at(id) == 0) all_running.arrive_and_wait();
    const Snapshot snapshot = db.snapshot();
    std::this_thread::sleep_for(100us);
    seen.at(id) = snapshot.get(tasks, "web", id)->count();
    --inside.at(id);
    return Outcome::done();
  };
  const Reconciler reconciler(db, {.name = "many", .reconcile = reconcile, .workers = 2 * workers});
  for (int count = 1; count <= 300; ++count) {
    for (int id = 0; id < workers; ++id) put({.project = "web", .id = id, .count = count});
  }
  ASSERT_TRUE(reconciler.wait_settled(patience));
  for (const auto& count : seen) EXPECT_EQ(count, 300);
}

TEST_F(Reconciling, AnIdleOneUsesNextToNoProcessorTime) {
  ReconcilerOptions options = recording();
  options.reconcile = [](const std::string&) { return Outcome::requeue_after(1h); };
  options.workers = 4;
  options.resync = 1h;
  add_person("ana");
  const Reconciler reconciler(db, options);
  ASSERT_TRUE(reconciler.wait_settled(patience));
  db.fold();
  const std::clock_t before = std::clock();
  EXPECT_FALSE(reconciler.wait_stopped(500ms));
  EXPECT_LT(std::clock() - before, CLOCKS_PER_SEC / 100);
}

TEST_F(Reconciling, AStopTokenEndsAWait) {
  const Reconciler reconciler(db, recording());
  const std::jthread waiter(
      [&](const std::stop_token& stop) { EXPECT_FALSE(reconciler.wait_reconciled(1, stop)); });
  std::this_thread::sleep_for(5ms);
}

TEST_F(Reconciling, AnErrorInKeysReachesTheOwner) {
  ReconcilerOptions options = recording();
  options.keys = [](const Event&) -> Lines { throw std::logic_error("a bug"); };
  Reconciler reconciler(db, options);
  EXPECT_THROW(reconciler.wait_reconciled(add_person("ana"), patience), std::logic_error);
  EXPECT_THROW(reconciler.stop(), std::logic_error);
}

TEST_F(Reconciling, LosingTheDatabaseReachesTheOwner) {
  const Reconciler reconciler(db, recording());
  db.close();
  EXPECT_TRUE(throws(ErrorCode::misuse, {}, [&] { reconciler.wait_stopped(patience); }));
}

TEST_F(Reconciling, WaitingForItselfIsRefused) {
  std::atomic<Reconciler*> self = nullptr;
  Reconciler reconciler(
      db, {.name = "vain",
           .reconcile =
               [&](const std::string&) {
                 EXPECT_TRUE(throws(ErrorCode::misuse, {"vain"}, [&] { self.load()->stop(); }));
                 return Outcome::retry("on purpose");
               },
           .on_failure = [&](const KeyFailure&) { self.load()->wait_settled(); }});
  self = &reconciler;
  add_person("ana");
  EXPECT_TRUE(throws(ErrorCode::misuse, {"vain"}, [&] { reconciler.wait_stopped(patience); }));
}

TEST_F(Reconciling, BadOptionsAreRefusedAtTheStart) {
  const auto refused = [&](std::string_view word, const ReconcilerOptions& options) {
    return throws(ErrorCode::invalid_argument, {word}, [&] { const Reconciler made(db, options); });
  };
  EXPECT_TRUE(refused("name", {}));
  EXPECT_TRUE(refused("reconcile function", {.name = "idle"}));
  EXPECT_TRUE(refused("Tsak", recording({"Tsak"})));
  const auto refused_with = [&](std::string_view word, void (*spoil)(ReconcilerOptions&)) {
    ReconcilerOptions options = recording();
    spoil(options);
    return refused(word, options);
  };
  EXPECT_TRUE(refused_with("backoff", [](auto& options) { options.backoff.first = 0s; }));
  EXPECT_TRUE(refused_with("jitter", [](auto& options) { options.backoff.jitter = 2; }));
  EXPECT_TRUE(refused_with("worker", [](auto& options) { options.workers = 0; }));
  EXPECT_TRUE(refused_with("rate", [](auto& options) { options.retry_limit = RateLimit(); }));
  EXPECT_TRUE(refused_with("resync", [](auto& options) { options.resync = 0s; }));
  EXPECT_TRUE(refused_with("max_queued", [](auto& options) { options.max_queued = 0; }));
  EXPECT_TRUE(consumer_statuses(db).empty());
}

}  // namespace
}  // namespace wakedb::testing
