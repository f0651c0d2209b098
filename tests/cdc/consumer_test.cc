#include <wakedb/consumer.h>

#include <filesystem>
#include <thread>

#include "cdc/watched_fixture.h"
#include "os/platform.h"

namespace wakedb::testing {
namespace {

using namespace tracker;
using namespace std::chrono_literals;

class Consuming : public WatchedTest {
 protected:
  Consumer open(Start start = Start::floor()) const {
    return Consumer::open(db, {.name = "reader", .topics = {"Person"}, .start = start}).value();
  }

  static Lines acknowledge_all(Consumer& consumer) {
    Lines keys;
    while (const auto batch = consumer.next(Wait::none())) {
      for (const Event& event : *batch) keys.emplace_back(event.key());
      consumer.acknowledge();
    }
    return keys;
  }

  Revision stored() const { return status("reader").position.revision; }
};

TEST_F(Consuming, ItResumesAfterWhatWasAcknowledgedAndRepeatsWhatWasNot) {
  for (const char* name : {"ana", "bo", "cy"}) add_person(name);
  {
    Consumer consumer = open();
    ASSERT_TRUE(consumer.next());
    consumer.acknowledge();
    ASSERT_TRUE(consumer.next());
  }
  EXPECT_EQ(status("reader").lag, 2U);
  Consumer consumer = open(Start::now());
  EXPECT_EQ(acknowledge_all(consumer), (Lines{"bo", "cy"}));
  consumer.flush();
  EXPECT_EQ(stored(), 3U);
  EXPECT_EQ(db.revision(), 3U);
}

TEST_F(Consuming, ABatchCannotBeSkippedOrCommittedTwice) {
  add_person("ana");
  Consumer consumer = open();
  ASSERT_TRUE(consumer.next());
  EXPECT_TRUE(throws(ErrorCode::misuse, {"reader"}, [&] { consumer.next(Wait::none()); }));
  consumer.commit({}, [](WriteTxn&) {});
  EXPECT_EQ(stored(), 1U);
  EXPECT_TRUE(throws(ErrorCode::misuse, {}, [&] { consumer.commit({}, [](WriteTxn&) {}); }));
  EXPECT_TRUE(throws(ErrorCode::misuse, {}, [&] { consumer.acknowledge(); }));
}

TEST_F(Consuming, OneThatIsBehindSharesSyncsAndItsHandleSeesEachCommit) {
  constexpr int backlog = 300;
  for (int person = 0; person < backlog; ++person) add_person(std::to_string(person));
  db.close();
  // Those that the consumer itself has to wait for.
  std::atomic<int> syncs = 0;
  HookedFiles counted;
  counted.on_sync = [&, own = std::this_thread::get_id()](const HookedFiles::Call& call) {
    syncs += std::this_thread::get_id() == own ? 1 : 0;
    call.proceed();
  };
  db = Database::open(directory / "db", {.clock = detail::platform_with(counted)});
  {
    Consumer consumer = open();
    const auto copy = [](WriteTxn& txn, const Batch& batch) {
      txn.put(drafts, {.name = std::string(batch[0].key())});
    };
    const auto copies = [&] {
      const Snapshot now = db.snapshot();
      return now.scan(drafts).count();
    };
    for (std::size_t done = 1; done <= 5; ++done) {
      ASSERT_TRUE(consumer.consume({.type = Tidy}, copy));
      EXPECT_EQ(copies(), done);
    }
    syncs = 0;
    while (consumer.consume({.type = Tidy}, copy, Wait::none())) {
    }
    EXPECT_LT(syncs, backlog / 10);
    EXPECT_EQ(Database::open(directory / "db", {.read_only = true}).revision(), 2U * backlog);
    EXPECT_EQ(copies(), std::size_t{backlog});
  }
  db.close();
}

TEST_F(Consuming, AnAbortedBatchComesAgainAndMovesNothing) {
  add_person("ana");
  Consumer consumer = open();
  bool fail = true;
  const auto copy = [&](WriteTxn& txn, const Batch& batch) {
    txn.put(drafts, {.name = std::string(batch[0].key())});
    if (fail) throw std::runtime_error("not now");
  };
  EXPECT_THROW(consumer.consume({.type = Tidy}, copy), std::runtime_error);
  consumer.flush();
  EXPECT_EQ(stored(), 0U);
  fail = false;
  EXPECT_TRUE(consumer.consume({.type = Tidy}, copy));
  const Snapshot snapshot = db.snapshot();
  EXPECT_TRUE(snapshot.get(drafts, "ana"));
  EXPECT_FALSE(consumer.consume({.type = Tidy}, copy, Wait::none()));
}

TEST_F(Consuming, AFailureToStoreReachesTheCaller) {
  add_person("ana");
  Consumer consumer = open();
  ASSERT_TRUE(consumer.next());
  writes_to_refuse = 1;
  consumer.acknowledge();
  EXPECT_TRUE(throws(ErrorCode::no_space, {}, [&] {
    const Deadline deadline(Clock::system(), patience);
    while (!deadline.over()) consumer.next(Wait::none());
  }));
  EXPECT_TRUE(throws(ErrorCode::no_space, {}, [&] { consumer.flush(); }));
}

TEST_F(Consuming, ABatchWhoseCommitMayBeThereIsNotRepeatedBlindly) {
  add_person("ana");
  Consumer consumer = open();
  int calls = 0;
  const auto consume = [&] { consumer.consume({}, [&](WriteTxn&, const Batch&) { ++calls; }); };
  writes_to_refuse = 2;
  EXPECT_TRUE(throws(ErrorCode::outcome_unknown, {}, consume));
  EXPECT_TRUE(throws(ErrorCode::outcome_unknown, {}, consume));
  EXPECT_EQ(calls, 1);
}

TEST_F(Consuming, ANewNameHoldsTheLogFromTheMomentThatItOpens) {
  open(Start::now());
  const Revision revision = add_person("ana");
  EXPECT_TRUE(throws(ErrorCode::conflict, {"reader"}, [&] { db.trim(revision); }));
  EXPECT_TRUE(drop_consumer(db, "reader"));
  EXPECT_FALSE(drop_consumer(db, "reader"));
  EXPECT_EQ(db.trim(revision).floor, revision);
}

TEST_F(Consuming, OnlyOneInstanceIsActiveAndItCannotBeDropped) {
  {
    const Consumer consumer = open();
    EXPECT_TRUE(status("reader").active);
    EXPECT_FALSE(Consumer::open(db, {.name = "reader"}, Wait::none()));
    EXPECT_TRUE(throws(ErrorCode::busy, {"reader"}, [&] { drop_consumer(db, "reader"); }));
    EXPECT_TRUE(throws(ErrorCode::invalid_argument, {"Tsak"},
                       [&] { Consumer::open(db, {.name = "reader", .topics = {"Tsak"}}); }));
  }
  EXPECT_FALSE(status("reader").active);
}

TEST_F(Consuming, AQuietTopicAdvancesAndHoldsNoLogBack) {
  Consumer consumer = open();
  const std::jthread reading(
      [&](const std::stop_token& stop) { EXPECT_FALSE(consumer.next(stop)); });
  for (int commit = 0; commit < 500; ++commit) add_draft();
  ASSERT_TRUE(wait_for_consumer(db, "reader", 500));
  EXPECT_EQ(db.trim(500).floor, 500U);
}

TEST_F(Consuming, AnIdleOneWritesNothing) {
  add_person("ana");
  {
    Consumer consumer = open();
    acknowledge_all(consumer);
  }
  const int before = records_written;
  {
    Consumer consumer = open();
    for (int poll = 0; poll < 100; ++poll) {
      clock.advance(1min);
      EXPECT_FALSE(consumer.next(Wait::none()));
    }
    consumer.flush();
  }
  EXPECT_EQ(records_written, before);
}

TEST_F(Consuming, AcknowledgementsNeitherWaitForAWriteNorEachMakeOne) {
  for (int person = 0; person < 1000; ++person) add_person(std::to_string(person));
  Consumer consumer = open();
  const int before = records_written;
  // Nothing can be stored while this transaction is open.
  db.write({}, [&](WriteTxn&) { EXPECT_EQ(acknowledge_all(consumer).size(), 1000U); });
  ASSERT_TRUE(wait_for_consumer(db, "reader", 1000));
  EXPECT_LE(records_written - before, 3);
}

TEST_F(Consuming, ASnapshotThatIsCutShortBeginsAgain) {
  edit([](WriteTxn& txn) {
    for (int person = 0; person < 1500; ++person) txn.put(people, {std::to_string(person)});
  });
  {
    Consumer consumer = open(Start::snapshot());
    ASSERT_FALSE(consumer.next().value().ends_snapshot());
    consumer.commit({}, [](WriteTxn&) {});
    ASSERT_TRUE(consumer.next());
    EXPECT_FALSE(consumer.starts_snapshot());
  }
  EXPECT_TRUE(status("reader").in_snapshot);
  EXPECT_FALSE(wait_for_consumer(db, "reader", 1, Wait::none()));

  Consumer consumer = open();
  const Batch first = consumer.next().value();
  EXPECT_TRUE(first.is_snapshot() && consumer.starts_snapshot());
  consumer.acknowledge();
  EXPECT_EQ(first.size() + acknowledge_all(consumer).size(), 1500U);
  EXPECT_TRUE(wait_for_consumer(db, "reader", 1));
}

TEST_F(Consuming, ATrimForcedPastAPausedOneGivesTheFloorBeforeAnyLaterEvent) {
  const auto floor_in_error = [](const auto& action) -> std::optional<Revision> {
    try {
      action();
    } catch (const Error& error) {
      if (error.code() == ErrorCode::trimmed) return error.floor();
    }
    return std::nullopt;
  };
  {
    Consumer consumer = open();
    for (const char* name : {"ana", "bo", "cy"}) add_person(name);
    db.trim(2, {.force = true});
    EXPECT_EQ(floor_in_error([&] { consumer.next(); }), 2U);
  }
  EXPECT_TRUE(status("reader").trimmed);
  EXPECT_EQ(floor_in_error([&] { open(); }), 2U);
  EXPECT_EQ(floor_in_error([&] { wait_for_consumer(db, "reader", 3); }), 2U);

  Consumer moved = Consumer::open(db, {.name = "reader", .reposition = true}).value();
  EXPECT_EQ(acknowledge_all(moved), Lines{"cy"});
}

TEST_F(Consuming, ABatchStaysReadablePastATrim) {
  add_person("ana");
  Consumer consumer = open();
  const Batch batch = consumer.next().value();
  for (int id = 0; id < 100; ++id)
    put({.project = "web", .id = id, .text = std::string(5000, 'x')});
  ASSERT_GT(db.trim(db.revision(), {.force = true}).freed_bytes, 0U);
  EXPECT_EQ(batch[0].after(people)->name(), "ana");
  EXPECT_TRUE(throws(ErrorCode::trimmed, {}, [&] { consumer.commit({}, [](WriteTxn&) {}); }));
}

using ConsumingARestoredBackup = TrackerTest;

TEST_F(ConsumingARestoredBackup, APositionFromBeforeTheRestoreIsAnotherHistory) {
  add_person("ana");
  db.close();
  std::filesystem::copy(directory / "db", directory / "backup",
                        std::filesystem::copy_options::recursive);
  db = Database::open(directory / "db", buffered());
  add_person("lost");
  const Position kept = db.snapshot().position();

  db = Database::open(directory / "backup", buffered());
  for (const char* name : {"bo", "cy"}) {
    EXPECT_TRUE(throws(ErrorCode::other_history, {}, [&] {
      Consumer::open(db, {.name = "reader", .start = Start::after(kept)});
    }));
    add_person(name);
  }
  EXPECT_TRUE(consumer_statuses(db).empty());
  db.write({}, [&](WriteTxn& txn) { txn.set_consumer_position("reader", kept); });
  EXPECT_TRUE(
      throws(ErrorCode::other_history, {}, [&] { Consumer::open(db, {.name = "reader"}); }));
}

using ConsumingInRealTime = TrackerTest;

TEST_F(ConsumingInRealTime, ABacklogThatDoesNotMatchProlongsAPollButNoTimeout) {
  for (int count = 0; count < 500; ++count) add_draft();
  add_person("ana");
  Consumer consumer = Consumer::open(db, {.name = "reader"}).value();
  ASSERT_FALSE(consumer.next(1ns));
  consumer.flush();
  const Revision reached = consumer_status(db, "reader").value().position.revision;
  EXPECT_GT(reached, 0U);
  EXPECT_LT(reached, 500U);
  EXPECT_EQ(describe(consumer.next(Wait::none()).value()), Lines{"Person Edited insert ana"});
}

}  // namespace
}  // namespace wakedb::testing
