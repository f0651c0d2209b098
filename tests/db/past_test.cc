#include <wakedb/admin.h>
#include <wakedb/json.h>

#include <algorithm>
#include <map>
#include <random>

#include "db/fixture.h"
#include "support/manual_clock.h"
#include "support/seed.h"
#include "things_v2.wakedb.h"

namespace wakedb::testing {
namespace {

using namespace std::chrono_literals;
using things::counters;
using things::Task;
using things::tasks;
using Past = DatabaseTest;

TEST_F(Past, HistoryFollowsARowThroughDeletesUpToTheFloor) {
  set_counter(db, "a", 1);
  set_counter(db, "other", 1);
  db.write({.actor = "ana"}, [](WriteTxn& txn) {
    txn.erase(counters, "other");
    txn.erase(counters, "a");
  });
  db.fold();
  set_counter(db, "a", 4);

  const std::vector<RowVersion> versions = db.history(counters, "a");
  ASSERT_EQ(versions.size(), 3U);
  EXPECT_EQ(versions[0].change().after(counters)->value(), 1);
  EXPECT_EQ(versions[1].change().op(), Change::Op::erase);
  EXPECT_EQ(versions[1].change().before(counters)->name(), "a");
  EXPECT_EQ(versions[1].transaction.actor(), "ana");
  EXPECT_EQ(versions[2].change().after(counters)->created_revision(), 4U);
  EXPECT_EQ(db.history(counters, "other").size(), 2U);
  EXPECT_TRUE(db.history(counters, "never").empty());
  db.trim(3);
  EXPECT_EQ(db.history(counters, "a").size(), 1U);
}

// The first step of each round is folded, and the others are only in the log.
TEST_F(Past, HistoryFollowsRowsThatOneLargeTransactionBringsBack) {
  constexpr std::int64_t rows = 20;
  const auto put_all = [](WriteTxn& txn) {
    for (std::int64_t id = 0; id < rows; ++id) {
      txn.put(tasks, {.project = "p", .id = id});
      txn.put(counters, {.name = std::to_string(id)});
    }
  };
  const auto erase_tasks = [](WriteTxn& txn) {
    for (std::int64_t id = 0; id < rows; id += 2) txn.erase(tasks, "p", id);
  };
  const auto erase_counters = [](WriteTxn& txn) {
    for (std::int64_t id = 0; id < rows; id += 2) txn.erase(counters, std::to_string(id));
  };
  const auto nothing = [](WriteTxn&) {};
  using Steps = std::vector<std::function<void(WriteTxn&)>>;
  int round = 0;
  for (const Steps& steps :
       {Steps{nothing, erase_tasks, erase_counters}, Steps{erase_tasks, erase_counters},
        Steps{erase_counters, erase_tasks}}) {
    SCOPED_TRACE(round);
    db = Database::open(directory / std::to_string(round++), things::schema());
    db.write({}, put_all);
    db.write({}, steps.front());
    db.fold();
    for (std::size_t step = 1; step < steps.size(); ++step) db.write({}, steps[step]);
    db.write({}, put_all);
    for (std::int64_t id = 0; id < rows; ++id) {
      const std::size_t changes = id % 2 == 0 ? 3 : 1;
      EXPECT_EQ(db.history(tasks, "p", id).size(), changes) << id;
      EXPECT_EQ(db.history(counters, std::to_string(id)).size(), changes) << id;
    }
  }
}

TEST_F(Past, SnapshotIsFoundByTimeAndRefusedOutsideWhatIsKept) {
  ManualClock clock;
  reopen({.clock = &clock});
  for (int i = 1; i <= 3; ++i) {
    clock.advance(1h);
    set_counter(db, "a", i);
  }
  EXPECT_EQ(counter(db.snapshot_at(ManualClock::start + 150min), "a"), 2);
  EXPECT_EQ(db.snapshot_at(2).time(), ManualClock::start + 2h);
  EXPECT_EQ(db.snapshot_at(2).position(), db.read_log(2).position());
  db.trim(2);
  EXPECT_TRUE(throws(ErrorCode::trimmed, {}, [&] { db.snapshot_at(1); }));
  EXPECT_TRUE(throws(ErrorCode::trimmed, {}, [&] { db.snapshot_at(ManualClock::start + 1h); }));
  EXPECT_TRUE(throws(ErrorCode::trimmed, {}, [&] { db.diff(1, 3); }));
  EXPECT_TRUE(throws(ErrorCode::not_found, {"4"}, [&] { db.snapshot_at(4); }));
  reopen();
}

/// Each task by id, with the revision that last changed it.
using Model = std::map<std::int64_t, std::pair<Task, Revision>>;

void expect_state(const Snapshot& snapshot, const Model& model) {
  Model found;
  std::vector<std::int64_t> by_id;
  std::vector<std::pair<std::string, std::int64_t>> owners;
  for (const auto task : snapshot.scan(tasks))
    found[task.id()] = {task.to_value(), task.modified_revision()};
  EXPECT_TRUE(found == model) << "at revision " << snapshot.revision();
  for (const auto& [id, row] : model) {
    by_id.insert(by_id.begin(), id);
    owners.emplace_back(*row.first.owner, id);
    EXPECT_EQ(snapshot.get(tasks, "p", id)->modified_revision(), row.second);
  }
  EXPECT_EQ(snapshot.get(tasks, "p", 0).has_value(), model.contains(0));
  EXPECT_EQ(ids(snapshot.scan(tasks, "p").reverse()), by_id);

  std::sort(owners.begin(), owners.end());
  std::vector<std::int64_t> by_owner;
  for (const auto& [owner, id] : owners) {
    if (owner >= "b") by_owner.push_back(id);
  }
  EXPECT_EQ(ids(snapshot.scan(tasks.by_owner).from("b")), by_owner);
}

void expect_diff(const Diff& diff, const Model& from, const Model& to) {
  std::map<std::int64_t, Task> rows;
  for (const auto& [id, row] : from) rows[id] = row.first;
  for (const Change& change : diff) {
    const auto before = change.before(tasks);
    const auto after = change.after(tasks);
    if (before) {
      EXPECT_TRUE(rows.at(before->id()) == before->to_value());
      EXPECT_TRUE(!after || after->to_value() != before->to_value());
      rows.erase(before->id());
    }
    EXPECT_TRUE(!after || rows.emplace(after->id(), after->to_value()).second);
  }
  EXPECT_TRUE(std::equal(
      rows.begin(), rows.end(), to.begin(), to.end(),
      [](const auto& row, const auto& wanted) { return row.second == wanted.second.first; }));
}

void write_at_random(const Database& db, std::vector<Model>& states, std::mt19937_64& random) {
  Model next = states.back();
  const Commit commit = db.write({}, [&](WriteTxn& txn) {
    for (auto steps = random() % 4; steps > 0; --steps) {
      const auto id = static_cast<std::int64_t>(random() % 12) - 3;
      const Task task{.project = "p",
                      .id = id,
                      .owner = std::string(1, static_cast<char>('a' + random() % 3)),
                      .note = std::string(random() % 2 * 1500, 'n')};
      if (random() % 3 == 0) {
        txn.erase(tasks, "p", id);
        next.erase(id);
        continue;
      }
      txn.put(tasks, task);
      const auto old = states.back().find(id);
      const bool same = old != states.back().end() && old->second.first == task;
      next[id] = {task, same ? old->second.second : states.size()};
    }
  });
  if (commit.changes > 0) states.push_back(std::move(next));
}

TEST_F(Past, EveryKeptRevisionOfARandomHistoryEqualsAModel) {
  std::mt19937_64 random(seed());
  reopen(small_limits);
  std::vector<Model> states(1);
  const auto check_kept = [&] {
    ASSERT_EQ(db.revision() + 1, states.size());
    const Revision floor = db.snapshot().floor();
    for (Revision revision = floor; revision < states.size(); ++revision) {
      expect_state(db.snapshot_at(revision), states[revision]);
      const Revision other = floor + random() % (states.size() - floor);
      expect_diff(db.diff(revision, other), states[revision], states[other]);

      const TempDirectory copy;
      replay(path, copy.path(), {.to = revision});
      EXPECT_EQ(verify_database(copy.path()).floor, floor);
      const Database replayed = Database::open(copy.path());
      EXPECT_EQ(replayed.snapshot().position(), db.snapshot_at(revision).position());
      EXPECT_EQ(replayed.schema().text(), db.snapshot_at(revision).schema().text());
      expect_state(replayed.snapshot(), states[revision]);
      expect_state(replayed.snapshot_at(floor), states[floor]);
    }
    verify_database(path);
  };
  const int steps = rounds(30, 150);
  for (std::size_t round = 0; round < 5 && !HasFailure(); ++round) {
    for (int step = 0; step < steps; ++step) {
      write_at_random(db, states, random);
      if (random() % 20 == 0) db.fold();
      if (random() % 40 == 0) reopen(small_limits);
      // Once before any trim, and once above a floor.
      if (step != steps - 5 || (round != 0 && round != 2)) continue;
      db.migrate(round == 0 ? things_with("by_owner=", "by_note=note; by_owner=")
                            : things2::schema());
      states.push_back(states.back());
    }
    if (round > 0) db.trim(db.revision() - 10 - random() % static_cast<unsigned>(steps / 3));
    check_kept();
  }
}

}  // namespace
}  // namespace wakedb::testing
