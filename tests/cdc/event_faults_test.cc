// Faults in events that were reported against other systems. Each test names its report.

#include <malloc.h>

#include <map>
#include <thread>

#include "cdc/tracker_fixture.h"
#include "support/eventually.h"
#include "support/sanitizers.h"
#include "support/seed.h"

namespace wakedb::testing {
namespace {

using namespace tracker;

class EventFaults : public TrackerTest {
 protected:
  // Revision N writes or deletes one of a few tasks, with N as its count.
  Revision churn() const {
    return edit([](WriteTxn& txn) {
      const auto revision = static_cast<std::int64_t>(txn.revision() + 1);
      if (revision % 5 == 0 && txn.erase(tasks, "web", revision % 13)) return;
      txn.put(tasks, {.project = "web", .id = revision % 13, .count = revision});
    });
  }

  std::jthread churn_until_stopped() const {
    return std::jthread([this](const std::stop_token& stop) {
      while (!stop.stop_requested()) churn();
    });
  }
};

std::size_t heap_bytes() {
  const struct mallinfo2 heap = mallinfo2();
  return heap.uordblks + heap.hblkhd;
}

// nomad 11296
TEST_F(EventFaults, ResumingAfterTheNewestRevisionGivesOnlyTheNextCommit) {
  Subscription feed = subscribe(db, {.start = Start::after(add_person("ana"))});
  EXPECT_EQ(drain(feed), Lines{});
  add_person("bo");
  EXPECT_EQ(drain(feed), Lines{"Person Edited insert bo"});
  EXPECT_EQ(drain(feed), Lines{});
}

// nomad 9418
TEST_F(EventFaults, SubscribingFromNowUnderWritesHasNoSeam) {
  const std::jthread writer = churn_until_stopped();
  for (int round = 0; round < rounds(100, 2000); ++round) {
    const Revision earliest = db.revision();
    Subscription feed = subscribe(db);
    const Revision start = feed.position().revision;
    ASSERT_GE(start, earliest);
    ASSERT_LE(start, db.revision());
    for (Revision revision = start + 1; revision < start + 10; ++revision) {
      ASSERT_EQ(feed.next(patience).value().revision(), revision);
    }
  }
}

// nomad 9418. A hole or a repeat would give a before image that is not the row as last seen.
TEST_F(EventFaults, SubscribingFromASnapshotUnderWritesHasNoSeam) {
  const std::jthread writer = churn_until_stopped();
  for (int round = 0; round < rounds(100, 2000); ++round) {
    if (round % 25 == 24) db.fold();
    Subscription feed = subscribe(db, {.start = Start::snapshot()});
    const Revision start = feed.position().revision;
    std::map<std::int64_t, std::int64_t> counts;
    for (Revision revision = start; revision < start + 30; ++revision) {
      const Batch batch = feed.next(patience).value();
      ASSERT_EQ(batch.revision(), revision);
      ASSERT_EQ(batch.is_snapshot(), revision == start);
      for (const Event& event : batch) {
        std::int64_t& count = counts[event.row(tasks).value().id()];
        ASSERT_EQ(count, event.before() ? event.before(tasks)->count() : 0);
        count = event.after() ? event.after(tasks)->count() : 0;
      }
    }
  }
}

// nomad 19903, 24618
TEST_F(EventFaults, OpTellsAnUpdateFromADeleteOfOneMessageType) {
  put({.project = "web", .id = 1});
  put({.project = "web", .id = 2});
  Subscription feed = subscribe(db);
  edit([](WriteTxn& txn) {
    txn.put(tasks, {.project = "web", .id = 1, .count = 1});
    txn.erase(tasks, "web", 2);
  });
  EXPECT_EQ(describe(feed.next(Wait::none()).value()),
            (Lines{"Task Edited update web/1", "Task Edited delete web/2"}));
}

// nomad 9432
TEST_F(EventFaults, AMistypedMessageTypeIsRefusedWithTheNearestName) {
  EXPECT_TRUE(throws(ErrorCode::invalid_argument, {"Asign", "Assign"}, [&] {
    db.write({.type = "Asign"}, [](WriteTxn& txn) { txn.put(people, {.name = "ana"}); });
  }));
  EXPECT_EQ(db.revision(), 0U);
}

// nomad 10903
TEST_F(EventFaults, TheWildcardNamespaceGivesEveryNamespace) {
  for (const char* project : {"default", "ops", ""}) put({.project = project, .id = 1});
  EXPECT_EQ(
      replay(db, {.namespaces = {"ops", "*"}}),
      (Lines{"Task Edited insert default/1", "Task Edited insert ops/1", "Task Edited insert /1"}));
}

// nomad 25328, 27176
TEST_F(EventFaults, NoImageHoldsASecretButTheStoredRowKeepsIt) {
  for (const char* secret : {"s3cr3t-old", "s3cr3t-new"}) {
    put({.project = "web",
         .id = 1,
         .token = secret,
         .attachment = secret,
         .logins = {{Login{.user = "ana", .password = secret}}}});
  }
  const Snapshot stored = db.snapshot();
  std::vector<Subscription> feeds;
  feeds.push_back(subscribe(db, {.start = Start::floor()}));
  feeds.push_back(subscribe(db, {.start = Start::snapshot(), .complete = true}));
  edit([](WriteTxn& txn) { txn.erase(tasks, "web", 1); });

  int images = 0;
  for (Subscription& feed : feeds) {
    while (const auto batch = feed.next(Wait::none())) {
      EXPECT_EQ(to_json(*batch).find("s3cr3t"), std::string::npos);
      EXPECT_EQ((*batch)[0].row(tasks).value().logins()[0].user(), "ana");
      for (const auto& image : {(*batch)[0].before(), (*batch)[0].after()}) {
        if (!image) continue;
        ++images;
        EXPECT_EQ(image->bytes.find("s3cr3t"), std::string::npos);
      }
    }
  }
  EXPECT_EQ(images, 6);
  EXPECT_EQ(stored.get(tasks, "web", 1).value().token(), "s3cr3t-new");
}

// nomad 27397
TEST_F(EventFaults, AStalledSubscriberHoldsUpNobodyAndTakesNoMemory) {
  constexpr Revision commits = sanitized ? 10'000 : 100'000;
  Subscription stalled = subscribe(db);
  stalled.descriptor();
  Subscription lively = subscribe(db);
  std::size_t early_heap = 0;
  for (Revision revision = 1; revision <= commits; ++revision) {
    churn();
    ASSERT_EQ(lively.next(patience).value().revision(), revision);
    if (revision != commits / 10) continue;
    db.fold();
    early_heap = heap_bytes();
  }
  db.fold();
  churn();
  // Keeping even 16 bytes for each commit would show.
  EXPECT_LT(heap_bytes(), early_heap + (1U << 20));

  std::stop_source cancel;
  cancel.request_stop();
  EXPECT_FALSE(stalled.next(cancel.get_token()));
  EXPECT_EQ(stalled.position().revision, 0U);
  Revision delivered = 0;
  while (const auto batch = stalled.next(Wait::none())) ASSERT_EQ(batch->revision(), ++delivered);
  EXPECT_EQ(delivered, commits + 1);
}

// node-lmdb 179
TEST_F(EventFaults, AnIdleSubscriberPinsNoPages) {
  const auto rewrite_rows = [&](int from, int to) {
    for (int round = from; round < to; ++round) {
      edit([&](WriteTxn& txn) {
        for (int id = 0; id < 100; ++id) {
          txn.put(tasks,
                  {.project = "web", .id = id, .count = round, .text = std::string(999, 'x')});
        }
      });
      db.fold();
    }
  };
  rewrite_rows(0, 10);
  const Stats before = db.stats();

  Subscription behind = subscribe(db, {.start = Start::floor()});
  Subscription past_its_snapshot = subscribe(db, {.start = Start::snapshot()});
  const Batch kept = past_its_snapshot.next().value();
  ASSERT_TRUE(kept.ends_snapshot());
  const std::jthread sleeper([&](const std::stop_token& stop) {
    EXPECT_FALSE(subscribe(db, {.topics = {"Person"}}).next(stop));
  });
  rewrite_rows(10, 50);

  const Stats after = db.stats();
  EXPECT_TRUE(eventually([&] { return db.stats().open_snapshots == 0; }));
  EXPECT_LE(after.tables_file_bytes, 2 * before.tables_file_bytes);
}

}  // namespace
}  // namespace wakedb::testing
