#include <wakedb/reconciler.h>

#include <array>
#include <atomic>
#include <random>
#include <thread>

#include "cdc/tracker_fixture.h"
#include "support/child.h"
#include "support/seed.h"

namespace wakedb::testing {
namespace {

using namespace tracker;
using namespace std::chrono_literals;

class Killed : public TrackerTest {
 protected:
  Killed() {
    db.close();
    db = open();
  }

  Database open() const { return Database::open(directory / "db"); }

  /// Kills `child` at a random moment, soon after it has moved `steps`.
  void kill_at_work(Child& child, const std::atomic<int>& steps, int steps_before) {
    const Deadline deadline(Clock::system(), patience);
    while (steps == steps_before && !deadline.over()) std::this_thread::sleep_for(100us);
    std::this_thread::sleep_for(longest_life * std::uniform_real_distribution<>()(random));
    EXPECT_EQ(child.kill(), 137);
  }

  /// Counts the events of people in a row, for ever.
  void count_people(std::atomic<int>& steps) const {
    Consumer counter = Consumer::open(open(), {.name = "counter", .topics = {"Person"}}).value();
    const auto count = [&](WriteTxn& txn, const Batch& batch) {
      const auto row = txn.get(tasks, "count", 0);
      const auto total = (row ? row->count() : 0) + static_cast<std::int64_t>(batch.size());
      txn.put(tasks, {.project = "count", .count = total});
      ++steps;
    };
    while (true) counter.consume({.type = Tidy}, count);
  }

  std::int64_t counted() const {
    EXPECT_TRUE(wait_for_consumer(db, "counter", db.revision(), patience));
    const Snapshot snapshot = db.snapshot();
    return snapshot.get(tasks, "count", 0).value().count();
  }

  std::mt19937_64 random{seed()};
  std::chrono::microseconds longest_life = 2ms;
};

TEST_F(Killed, AConsumerKilledAHundredTimesCountsEveryEventExactlyOnce) {
  const auto steps = make_shared_with_children<std::atomic<int>>();
  std::int64_t events = 0;
  for (int round = 0; round < rounds(100, 1000); ++round) {
    for (int commit = 0; commit < 10; ++commit) {
      db.write_async({.type = Edit}, [&](WriteTxn& txn) {
        for (auto left = 1 + random() % 3; left > 0; --left) {
          txn.put(people, {std::to_string(++events)});
        }
      });
    }
    add_draft();
    const int before = *steps;
    Child counter([&] { count_people(*steps); });
    kill_at_work(counter, *steps, before);
  }
  const Child counter([&] { count_people(*steps); });
  EXPECT_EQ(counted(), events);
}

TEST_F(Killed, AStandbyTakesOverWhenTheActiveConsumerDies) {
  const auto steps = make_shared_with_children<std::array<std::atomic<int>, 2>>();
  Child active([&] { count_people((*steps)[0]); });
  add_person("ana");
  EXPECT_EQ(counted(), 1);
  const Child standby([&] { count_people((*steps)[1]); });
  add_person("bo");
  EXPECT_EQ(counted(), 2);
  EXPECT_EQ((*steps)[1], 0);
  active.kill();
  add_person("cy");
  EXPECT_EQ(counted(), 3);
  EXPECT_EQ((*steps)[1], 1);
}

/// Each task's count as a reconciler has copied it out, or 0 if there is no such task.
struct World {
  static constexpr unsigned size = 400;
  std::array<std::atomic<std::int64_t>, size> counts;
  std::atomic<int> calls;
};

void copy_counts(const Database& db, World& world) {
  const auto reconcile = [&](const std::string& key) {
    const int call = ++world.calls;
    if (call % 3 == 0) return Outcome::retry("on purpose");
    const auto id = static_cast<unsigned>(std::stoi(key.substr(key.find('/') + 1)));
    const Snapshot snapshot = db.snapshot();
    const auto task = snapshot.get(tasks, "web", id);
    std::this_thread::sleep_for(500us);
    world.counts.at(id) = task ? task->count() : 0;
    return Outcome::done();
  };
  Reconciler(db, {.name = "copier",
                  .topics = {"Task"},
                  .reconcile = reconcile,
                  .backoff = {.first = 5ms, .longest = 40ms},
                  .workers = 3})
      .wait_stopped();
}

TEST_F(Killed, AReconcilerKilledAtRandomLosesNoKey) {
  const auto world = make_shared_with_children<World>();
  std::array<std::int64_t, World::size> wanted{};
  std::int64_t version = 0;
  const auto change_some = [&](int changes) {
    for (int change = 0; change < changes; ++change) {
      const auto id = static_cast<unsigned>(random() % World::size);
      wanted.at(id) = wanted.at(id) != 0 && random() % 3 == 0 ? 0 : ++version;
      db.write_async({.type = Edit}, [&](WriteTxn& txn) {
        txn.erase(tasks, "web", id);
        if (wanted.at(id) != 0) txn.put(tasks, {.project = "web", .id = id, .count = version});
      });
    }
    db.sync();
  };
  longest_life = 40ms;
  change_some(100);
  for (int round = 0; round < rounds(6, 60); ++round) {
    for (int kill = 0; kill < 5; ++kill) {
      const int before = world->calls;
      Child copier([&] { copy_counts(open(), *world); });
      change_some(30);
      kill_at_work(copier, world->calls, before);
    }
    const Child copier([&] { copy_counts(open(), *world); });
    ASSERT_TRUE(wait_for_consumer(db, "copier", db.revision(), patience));
    for (unsigned id = 0; id < World::size; ++id) {
      ASSERT_EQ(world->counts.at(id), wanted.at(id)) << id;
    }
  }
}

}  // namespace
}  // namespace wakedb::testing
