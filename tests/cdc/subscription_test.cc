#include <poll.h>

#include <thread>

#include "cdc/tracker_fixture.h"
#include "support/child.h"
#include "support/eventually.h"

namespace wakedb::testing {
namespace {

using namespace tracker;
using namespace std::chrono_literals;
using Subscribing = TrackerTest;

bool readable(int descriptor, std::chrono::milliseconds timeout) {
  pollfd watched{.fd = descriptor, .events = POLLIN, .revents = 0};
  return poll(&watched, 1, static_cast<int>(timeout.count())) == 1;
}

TEST_F(Subscribing, EachStartBeginsWhereItSays) {
  add_person("ana");
  const Position first = db.snapshot().position();
  add_person("bo");
  std::vector<Subscription> feeds;
  for (const Start start :
       {Start::floor(), Start::after(1), Start::after(first), Start::now(), Start::snapshot()}) {
    feeds.push_back(subscribe(db, {.start = start}));
  }
  add_person("cy");
  const std::string bo = "Person Edited insert bo";
  const std::string cy = "Person Edited insert cy";
  EXPECT_EQ(drain(feeds[0]), (Lines{"Person Edited insert ana", bo, cy}));
  EXPECT_EQ(drain(feeds[1]), (Lines{bo, cy}));
  EXPECT_EQ(drain(feeds[2]), (Lines{bo, cy}));
  EXPECT_EQ(drain(feeds[3]), Lines{cy});
  EXPECT_EQ(drain(feeds[4]),
            (Lines{"Person Snapshot snapshot ana", "Person Snapshot snapshot bo", cy}));
}

TEST_F(Subscribing, AStartFromAnotherHistoryIsRefused) {
  add_person("ana");
  Position position = db.snapshot().position();
  position.chain ^= 1;
  for (const Start start : {Start::after(2), Start::after(position)}) {
    EXPECT_TRUE(throws(ErrorCode::other_history, {}, [&] { subscribe(db, {.start = start}); }));
  }
}

TEST_F(Subscribing, APollReadsThroughAllThatDoesNotMatch) {
  Subscription feed = subscribe(db);
  for (int count = 0; count < 500; ++count) add_draft();
  add_person("ana");
  for (int count = 0; count < 500; ++count) add_draft();
  EXPECT_EQ(describe(feed.next(Wait::none()).value()), Lines{"Person Edited insert ana"});
  EXPECT_EQ(feed.position().revision, 501U);
  EXPECT_FALSE(feed.next(Wait::none()));
  EXPECT_EQ(feed.position(), db.snapshot().position());
}

TEST_F(Subscribing, ItFinishesAtItsLastRevisionWithoutWaiting) {
  add_person("ana");
  add_draft();
  add_person("bo");
  for (const Revision last : {1U, 2U}) {
    Subscription feed = subscribe(db, {.start = Start::floor(), .to = last});
    EXPECT_FALSE(feed.finished());
    EXPECT_EQ(describe(feed.next().value()), Lines{"Person Edited insert ana"});
    EXPECT_FALSE(feed.next());
    EXPECT_TRUE(feed.finished());
    EXPECT_EQ(feed.position().revision, last);
  }
  EXPECT_TRUE(subscribe(db, {.start = Start::after(2), .to = 1}).finished());

  Subscription rows = subscribe(db, {.start = Start::snapshot(), .to = 3});
  EXPECT_FALSE(rows.finished());
  EXPECT_EQ(rows.next().value().size(), 2U);
  EXPECT_TRUE(rows.finished());
  EXPECT_TRUE(throws(ErrorCode::invalid_argument, {"revision 2", "3"},
                     [&] { subscribe(db, {.start = Start::snapshot(), .to = 2}); }));
}

TEST_F(Subscribing, ASnapshotComesInBoundedBatchesAndIsThenReleased) {
  edit([](WriteTxn& txn) {
    for (int id = 0; id < 3000; ++id) txn.put(tasks, {.project = "web", .id = id});
  });
  db.fold();
  // Work in the background takes one for a moment, now and then.
  const auto settles_at = [&](std::size_t count) {
    return eventually([&] { return db.stats().open_snapshots == count; });
  };
  ASSERT_TRUE(settles_at(0));
  Subscription feed = subscribe(db, {.start = Start::snapshot()});
  EXPECT_TRUE(settles_at(1));

  std::vector<Batch> kept;
  std::int64_t next_id = 0;
  while (feed.in_snapshot()) {
    const Batch& batch = kept.emplace_back(feed.next(Wait::none()).value());
    EXPECT_EQ(batch.size(), 1000U);
    EXPECT_TRUE(batch.is_snapshot());
    EXPECT_EQ(batch.ends_snapshot(), !feed.in_snapshot());
    EXPECT_EQ(batch.revision(), 1U);
    for (const Event& event : batch) ASSERT_EQ(event.after(tasks).value().id(), next_id++);
  }
  EXPECT_EQ(next_id, 3000);
  EXPECT_TRUE(settles_at(0));
}

TEST_F(Subscribing, LargeRowsMakeSmallSnapshotBatches) {
  for (int id = 0; id < 4; ++id)
    put({.project = "web", .id = id, .text = std::string(600000, 'x')});
  Subscription feed = subscribe(db, {.start = Start::snapshot()});
  EXPECT_EQ(feed.next(Wait::none()).value().size(), 2U);
  EXPECT_EQ(feed.next(Wait::none()).value().size(), 2U);
  EXPECT_FALSE(feed.in_snapshot());
}

TEST_F(Subscribing, AnEmptySnapshotStillSaysThatItIsOver) {
  edit([](WriteTxn& txn) {
    for (int id = 0; id < 2500; ++id) txn.put(tasks, {.project = "web", .id = id});
  });
  Subscription feed = subscribe(db, {.topics = {{"*", "nobody"}}, .start = Start::snapshot()});
  EXPECT_TRUE(feed.in_snapshot());
  const Batch batch = feed.next(Wait::none()).value();
  EXPECT_TRUE(batch.empty());
  EXPECT_TRUE(batch.ends_snapshot());
  EXPECT_EQ(to_json(batch), R"({"Index":1,"Revision":1,"Events":[]})");
  EXPECT_FALSE(feed.next(Wait::none()));
}

TEST_F(Subscribing, ASnapshotIsFilteredByKeyAndNamespaceButNotByType) {
  put({.project = "web", .id = 1, .owner = "ana"});
  put({.project = "web", .id = 2, .owner = "bo"});
  put({.project = "ops", .id = 3, .owner = "ana"});
  add_person("ana");
  add_draft();
  Subscription feed = subscribe(db, {.topics = {{"*", "ana"}},
                                     .namespaces = {"web"},
                                     .types = {"Assigned"},
                                     .start = Start::snapshot()});
  EXPECT_EQ(drain(feed), (Lines{"Person Snapshot snapshot ana", "Task Snapshot snapshot web/1"}));
}

TEST_F(Subscribing, ASleeperWakesOnlyForAMatch) {
  Subscription feed = subscribe(db, {.topics = {{"Person", "bo"}}});
  const std::jthread writer([&] {
    for (const char* name : {"ana", "bo"}) {
      std::this_thread::sleep_for(10ms);
      add_person(name);
    }
  });
  EXPECT_EQ(describe(feed.next(patience).value()), Lines{"Person Edited insert bo"});
}

TEST_F(Subscribing, CommitsThatDoNotMatchDoNotProlongATimeoutOrAPoll) {
  Subscription feed = subscribe(db);
  EXPECT_FALSE(feed.next(5ms));
  const std::jthread writer([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) add_draft();
  });
  ASSERT_TRUE(db.wait_past(200, patience));
  EXPECT_FALSE(feed.next(Wait::none()));
  EXPECT_GT(feed.position().revision, 200U);
  EXPECT_FALSE(feed.next(50ms));
}

TEST_F(Subscribing, AStopEndsASleepAndLosesNothing) {
  Subscription feed = subscribe(db);
  std::jthread sleeper([&](const std::stop_token& stop) { EXPECT_FALSE(feed.next(stop)); });
  const std::stop_token stopped = sleeper.get_stop_token();
  std::this_thread::sleep_for(10ms);
  sleeper.request_stop();
  sleeper.join();

  add_person("ana");
  Subscription rows = subscribe(db, {.start = Start::snapshot()});
  for (Subscription* each : {&feed, &rows}) {
    EXPECT_FALSE(each->next(stopped));
    EXPECT_EQ(drain(*each).size(), 1U);
  }
}

TEST_F(Subscribing, ClosingTheDatabaseEndsASleepWithAnError) {
  Subscription feed = subscribe(db);
  const std::jthread closer([&] {
    std::this_thread::sleep_for(10ms);
    db.close();
  });
  for (int call = 0; call < 2; ++call) {
    EXPECT_TRUE(throws(ErrorCode::misuse, {}, [&] { feed.next(patience); }));
  }
}

TEST_F(Subscribing, TheDescriptorIsReadableUntilAllIsRead) {
  edit([](WriteTxn& txn) {
    for (int id = 0; id < 1500; ++id) txn.put(tasks, {.project = "web", .id = id});
  });
  Subscription feed = subscribe(db, {.start = Start::snapshot()});
  const int descriptor = feed.descriptor();
  while (feed.in_snapshot()) {
    ASSERT_TRUE(readable(descriptor, 0ms));
    ASSERT_TRUE(feed.next(Wait::none()));
  }
  // It may be readable with nothing to read, but must not stay so.
  for (int idle_wakes = 0; readable(descriptor, 20ms); ++idle_wakes) {
    ASSERT_LT(idle_wakes, 3);
    ASSERT_FALSE(feed.next(Wait::none()));
  }

  add_person("ana");
  add_person("bo");
  ASSERT_TRUE(readable(descriptor, patience));
  EXPECT_TRUE(feed.next(Wait::none()));
  EXPECT_TRUE(readable(descriptor, 0ms));
  EXPECT_EQ(drain(feed), Lines{"Person Edited insert bo"});
}

TEST_F(Subscribing, TwoProcessesWakeEachOther) {
  constexpr int exchanges = 50;
  const std::string path = db.path();
  db.close();
  Child child([&] {
    const Database own = Database::open(path, buffered());
    Subscription feed = subscribe(own, {.topics = {"Person"}, .start = Start::floor()});
    for (int id = 0; id < exchanges; ++id) {
      const Batch batch = feed.next(patience).value();
      require(batch[0].key() == std::to_string(id), "an event came out of turn");
      own.write({.type = Edit}, [&](WriteTxn& txn) { txn.put(tasks, {.project = "p", .id = id}); });
    }
  });

  db = Database::open(path, buffered());
  Subscription feed = subscribe(db, {.topics = {"Task"}});
  for (int id = 0; id < exchanges && !HasFailure(); ++id) {
    add_person(std::to_string(id));
    // The first half sleeps in next(), and the second on the descriptor.
    Lines answer;
    if (id < exchanges / 2) answer = describe(feed.next(patience).value());
    while (answer.empty() && readable(feed.descriptor(), patience)) answer = drain(feed);
    EXPECT_EQ(answer, Lines{"Task Edited insert p/" + std::to_string(id)});
  }
  EXPECT_EQ(child.wait(), 0);
}

}  // namespace
}  // namespace wakedb::testing
