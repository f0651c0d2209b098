#include <wakedb/json.h>
#include <wakedb/limits.h>

#include <algorithm>
#include <limits>

#include "db/fixture.h"

namespace wakedb::testing {
namespace {

using things::counters;
using things::tasks;
using Ids = std::vector<std::int64_t>;
using Tables = DatabaseTest;

TEST_F(Tables, TransactionReadsItsOwnWritesAcrossTables) {
  const Commit commit = db.write({}, [&](WriteTxn& txn) {
    txn.put(tasks, {.project = "web", .id = 7, .owner = "ana"});
    txn.put(counters, {.name = "tasks", .value = 1});
    EXPECT_EQ(txn.get(tasks, "web", 7)->owner(), "ana");
    EXPECT_EQ(ids(txn.scan(tasks.by_owner, "ana")), Ids{7});
    EXPECT_EQ(counter(txn, "tasks"), 1);
    EXPECT_EQ(counter(db.snapshot(), "tasks"), std::nullopt);
  });
  EXPECT_EQ(commit.revision, 1U);
  EXPECT_EQ(commit.changes, 2U);
  EXPECT_EQ(counter(db.snapshot(), "tasks"), 1);
}

TEST_F(Tables, FunctionThatThrowsWritesNothing) {
  const auto abort = [](WriteTxn& txn) {
    txn.put(counters, {.name = "a", .value = 1});
    throw std::logic_error("changed my mind");
  };
  EXPECT_THROW(db.write({}, abort), std::logic_error);
  EXPECT_EQ(db.revision(), 0U);
  EXPECT_EQ(set_counter(db, "b", 1).revision, 1U);
  EXPECT_EQ(counter(db.snapshot(), "a"), std::nullopt);
}

TEST_F(Tables, ViewsOutliveLaterPutsFoldsAndTheDatabase) {
  put({.project = "web", .id = 1, .owner = "ana"});
  db.fold();
  put({.project = "web", .id = 2, .owner = "bo"});
  const Snapshot snapshot = db.snapshot();
  const auto folded = snapshot.get(tasks, "web", 1);
  const auto unfolded = snapshot.get(tasks, "web", 2);
  for (int round = 0; round < 5; ++round) {
    put({.project = "web", .id = 1, .owner = std::to_string(round)});
    put({.project = "web", .id = 2, .owner = std::to_string(round)});
    db.fold();
  }
  reopen();
  EXPECT_EQ(folded->owner(), "ana");
  EXPECT_EQ(unfolded->owner(), "bo");
  EXPECT_EQ(ids(snapshot.scan(tasks.by_owner, "bo")), Ids{2});
}

TEST_F(Tables, InsertAndCompareAndSetCheckTheRowThatIsThere) {
  set_counter(db, "a", 1);
  set_counter(db, "a", 2);
  db.write({}, [](WriteTxn& txn) {
    EXPECT_EQ(txn.get(counters, "a")->created_revision(), 1U);
    EXPECT_EQ(txn.get(counters, "a")->modified_revision(), 2U);
    EXPECT_TRUE(throws(ErrorCode::already_exists, {"counters [\"a\"]"},
                       [&] { txn.insert(counters, {.name = "a"}); }));
    EXPECT_TRUE(throws(ErrorCode::conflict, {"revision 2", "revision 1"},
                       [&] { txn.put_if(1, counters, {.name = "a"}); }));
    EXPECT_TRUE(throws(ErrorCode::conflict, {"absent"}, [&] { txn.erase_if(0, counters, "a"); }));
    EXPECT_TRUE(throws(ErrorCode::conflict, {"[\"b\"]"}, [&] { txn.erase_if(2, counters, "b"); }));
    txn.put_if(2, counters, {.name = "a", .value = 3});
    txn.put_if(0, counters, {.name = "b", .value = 4});
    EXPECT_EQ(txn.get(counters, "a")->modified_revision(), 3U);
  });
  EXPECT_EQ(counter(db.snapshot(), "a"), 3);
  EXPECT_EQ(counter(db.snapshot(), "b"), 4);
}

TEST_F(Tables, UpdateEditsAnExistingRowButNotItsKey) {
  put({.project = "web", .id = 7, .owner = "ana", .note = "kept"});
  db.write({.type = "Edit"}, [](WriteTxn& txn) {
    const auto hand_over = [](things::Task& task) { task.owner = "bo"; };
    EXPECT_TRUE(txn.update(tasks, "web", 7, hand_over));
    EXPECT_FALSE(txn.update(tasks, std::string("web"), 8, hand_over));
    EXPECT_TRUE(throws(ErrorCode::invalid_argument, {"key"},
                       [&] { txn.update(tasks, "web", 7, [](auto& task) { ++task.id; }); }));
    txn.set_type("Assign");
    txn.set_reason(std::string("ana left"));
  });
  const Transaction logged = *db.read_log(1).next();
  EXPECT_EQ(logged.type(), "Assign");
  EXPECT_EQ(logged.reason(), "ana left");
  ASSERT_EQ(logged.changes().size(), 1U);
  EXPECT_TRUE(logged.changes()[0].row(tasks)->to_value() ==
              (things::Task{.project = "web", .id = 7, .owner = "bo", .note = "kept"}));
}

TEST_F(Tables, IntegersScanInNumericOrderBothWays) {
  using Int = std::numeric_limits<std::int64_t>;
  const Ids ordered = {Int::min(), -65, -1, 0, 64, 256, Int::max()};
  for (const std::size_t at : {3U, 6U, 0U, 5U, 1U, 4U, 2U}) {
    put({.project = "p", .id = ordered[at], .rank = ordered[at]});
  }
  before_and_after_fold([&](const Snapshot& snapshot) {
    EXPECT_EQ(ids(snapshot.scan(tasks)), ordered);
    EXPECT_EQ(ids(snapshot.scan(tasks.by_rank)), ordered);
    EXPECT_EQ(ids(snapshot.scan(tasks.by_rank).reverse()), Ids(ordered.rbegin(), ordered.rend()));
    EXPECT_EQ(ids(snapshot.scan(tasks.by_rank).from(-65).to(64)), (Ids{-65, -1, 0}));
    EXPECT_EQ(ids(snapshot.scan(tasks.by_rank, Int::max())), Ids{Int::max()});
    EXPECT_EQ(ids(snapshot.scan(tasks, "p").from(0).reverse().limit(2)), (Ids{Int::max(), 256}));
    EXPECT_EQ(ids(snapshot.scan(tasks.by_rank).from(5).to(-5)), Ids{});
  });
}

TEST_F(Tables, SharedUniqueValueIsRefusedAndLeavesNoTraceButItsOwnerMayKeepIt) {
  put({.project = "web", .id = 1, .slug = "home"});
  EXPECT_TRUE(throws(ErrorCode::unique_violation, {"by_slug", "[\"web\",2]", "[\"web\",1]"},
                     [&] { put({.project = "web", .id = 2, .slug = "home", .owner = "bo"}); }));
  EXPECT_EQ(put({.project = "web", .id = 1, .slug = "home", .owner = "ana"}).revision, 2U);
  before_and_after_fold([](const Snapshot& snapshot) {
    EXPECT_EQ(ids(snapshot.scan(tasks)), Ids{1});
    EXPECT_EQ(ids(snapshot.scan(tasks.by_owner)), Ids{1});
    EXPECT_EQ(snapshot.scan(tasks.by_slug, "web", "home").first()->owner(), "ana");
  });
}

TEST_F(Tables, AbsentValuesAreNotUniqueAndWithinNoBound) {
  put({.project = "web", .id = 1, .owner = "ana"});
  put({.project = "web", .id = 2, .owner = "ana", .rank = 5});
  put({.project = "web", .id = 3, .rank = 5});
  const Snapshot snapshot = db.snapshot();
  EXPECT_EQ(ids(snapshot.scan(tasks.by_owner_rank)), (Ids{1, 2}));
  EXPECT_EQ(ids(snapshot.scan(tasks.by_owner_rank, "ana").to(9)), Ids{2});
}

TEST_F(Tables, RowWithSeveralMatchingElementsIsScannedOnce) {
  put({.project = "p", .id = 1, .tags = {{"red", "rose", "red", "blue"}}});
  put({.project = "p", .id = 2, .tags = {{"rim"}}});
  before_and_after_fold([](const Snapshot& snapshot) {
    EXPECT_EQ(ids(snapshot.scan(tasks.by_tag, "red")), Ids{1});
    EXPECT_EQ(ids(snapshot.scan(tasks.by_tag).prefix("r")), (Ids{1, 2}));
    EXPECT_EQ(ids(snapshot.scan(tasks.by_tag).reverse()), (Ids{1, 2}));
  });
}

TEST_F(Tables, DeletingWhileScanningVisitsEachRowOnce) {
  const Commit commit = db.write({}, [](WriteTxn& txn) {
    Ids all;
    for (std::int64_t id = 0; id < 1000; ++id) {
      txn.insert(tasks, {.project = "p", .id = id, .owner = "ana"});
      all.push_back(id);
    }
    Ids visited;
    for (const auto task : txn.scan(tasks.by_owner, "ana")) {
      visited.push_back(task.id());
      EXPECT_TRUE(txn.erase(tasks, task.project(), task.id()));
    }
    EXPECT_EQ(visited, all);
    EXPECT_EQ(txn.scan(tasks).count(), 0U);
  });
  EXPECT_EQ(commit.changes, 0U);
  EXPECT_EQ(db.revision(), 0U);
}

TEST_F(Tables, RowMovedAheadOfAScanIsNotVisitedAgain) {
  for (std::int64_t id = 0; id < 3; ++id)
    put({.project = "p", .id = id, .slug = "s" + std::to_string(id), .rank = id});
  db.write({}, [](WriteTxn& txn) {
    for (const auto task : txn.scan(tasks.by_rank)) {
      things::Task raised = task.to_value();
      *raised.rank += 10;
      txn.put(tasks, raised);
    }
    EXPECT_EQ(ids(txn.scan(tasks.by_rank).from(10).to(13)), (Ids{0, 1, 2}));
  });
}

TEST_F(Tables, LogHoldsNetChangesInOrderOfFirstWrite) {
  set_counter(db, "b", 1);
  set_counter(db, "c", 1);
  db.write({}, [](WriteTxn& txn) {
    txn.put(counters, {.name = "a"});
    txn.erase(counters, "c");
    txn.put(counters, {.name = "b", .value = 2});
    txn.erase(counters, "a");
    txn.put(counters, {.name = "b", .value = 3});
    txn.put(counters, {.name = "c", .value = 4});
  });
  const Transaction logged = *db.read_log(2).next();
  ASSERT_EQ(logged.changes().size(), 2U);
  const Change c = logged.changes()[0];
  const Change b = logged.changes()[1];
  EXPECT_EQ(c.op(), Change::Op::update);
  EXPECT_EQ(c.before(counters)->value(), 1);
  EXPECT_EQ(c.after(counters)->value(), 4);
  EXPECT_EQ(c.after(counters)->created_revision(), 2U);
  EXPECT_EQ(b.before(counters)->value(), 1);
  EXPECT_EQ(b.before(counters)->modified_revision(), 1U);
  EXPECT_EQ(b.after(counters)->value(), 3);
  EXPECT_FALSE(b.after(tasks));
}

TEST_F(Tables, OverwriteOfEqualLengthLogsTheOldRowAsBefore) {
  put({.project = "p", .id = 1, .owner = "aaa"});
  db.fold();
  put({.project = "p", .id = 1, .owner = "bbb"});
  db.fold();
  const Transaction logged = *db.read_log(1).next();
  EXPECT_EQ(logged.changes()[0].before(tasks)->owner(), "aaa");
  EXPECT_EQ(logged.changes()[0].after(tasks)->owner(), "bbb");
}

TEST_F(Tables, EqualValuesLaidOutDifferentlyAreNoChange) {
  const TableDef& table = things::schema().table("tasks");
  const RowBuffer one = row_from_json(table, R"({"project":"p","id":1,"owner":"ana","note":"n"})");
  const RowBuffer other(table, std::string(one.row().bytes) + std::string(8, '\0'));
  db.write({}, [&](WriteTxn& txn) { txn.put(one.row()); });
  const Commit again = db.write({}, [&](WriteTxn& txn) { txn.put(other.row()); });
  EXPECT_EQ(again.changes, 0U);
  EXPECT_EQ(put({.project = "p", .id = 1, .owner = "ana", .note = "n"}).changes, 0U);
  EXPECT_EQ(db.revision(), 1U);
}

TEST_F(Tables, EmptyAndLongIndexedValuesAreFoundAndOrdered) {
  const std::string stem(1999, 'x');
  const std::vector<std::string> owners = {"", stem, stem + "a", stem + "b", stem + "c", "y"};
  for (const std::int64_t id : {4, 0, 2, 5, 1, 3}) {
    put({.project = "p",
         .id = id,
         .slug = owners[std::size_t(id)],
         .owner = owners[std::size_t(id)]});
  }
  before_and_after_fold([&](const Snapshot& snapshot) {
    EXPECT_EQ(ids(snapshot.scan(tasks.by_owner)), (Ids{0, 1, 2, 3, 4, 5}));
    EXPECT_EQ(ids(snapshot.scan(tasks.by_owner).reverse()), (Ids{5, 4, 3, 2, 1, 0}));
    EXPECT_EQ(ids(snapshot.scan(tasks.by_owner, "")), Ids{0});
    EXPECT_EQ(ids(snapshot.scan(tasks.by_owner, stem + "b")), Ids{3});
    EXPECT_EQ(ids(snapshot.scan(tasks.by_owner).from(stem + "a").to(stem + "c").reverse()),
              (Ids{3, 2}));
    EXPECT_TRUE(throws(ErrorCode::unique_violation, {},
                       [&] { put({.project = "p", .id = 9, .slug = stem + "b"}); }));
  });
}

TEST_F(Tables, RowsAreAlignedUnderKeysOfEveryLength) {
  for (std::size_t length = 1; length <= 16; ++length) {
    set_counter(db, std::string(length, 'k'), std::int64_t{1} << (40 + length), length);
  }
  before_and_after_fold([](const Snapshot& snapshot) {
    for (const Row& row : snapshot.scan("counters")) {
      EXPECT_EQ(reinterpret_cast<std::uintptr_t>(row.bytes.data()) % 8, 0U);
    }
    for (const auto row : snapshot.scan(counters)) {
      EXPECT_EQ(row.value(), std::int64_t{1} << (40 + row.name().size()));
    }
    EXPECT_EQ(snapshot.scan(counters).count(), 16U);
  });
}

TEST_F(Tables, KeysAndIndexedValuesWorkAtTheirLimitsAndAreRefusedPastThem) {
  const std::string longest(limits::primary_key_bytes, '\0');
  set_counter(db, longest, 1);
  put({.project = "p", .id = 1, .owner = std::string(limits::indexed_value_bytes, '\0')});
  EXPECT_TRUE(
      throws(ErrorCode::limit_exceeded, {"384"}, [&] { set_counter(db, longest + "x", 1); }));
  EXPECT_TRUE(throws(ErrorCode::limit_exceeded, {"by_owner"}, [&] {
    put({.project = "p", .id = 2, .owner = std::string(limits::indexed_value_bytes + 1, 'x')});
  }));
  before_and_after_fold([&](const Snapshot& snapshot) {
    EXPECT_EQ(counter(snapshot, longest), 1);
    EXPECT_EQ(ids(snapshot.scan(tasks.by_owner)), Ids{1});
  });
}

TEST_F(Tables, UntypedCallsNameWhatIsWrong) {
  put({.project = "web", .id = 7, .place = things::Place{.city = "Oslo"}});
  const Snapshot snapshot = db.snapshot();
  EXPECT_TRUE(snapshot.get("tasks", {"web", 7}));
  EXPECT_EQ(snapshot.scan_index("tasks", "by_city").eq("Oslo").count(), 1U);
  constexpr ErrorCode bad = ErrorCode::invalid_argument;
  EXPECT_TRUE(throws(bad, {"task", "tasks"}, [&] { snapshot.get("task", {"web", 7}); }));
  EXPECT_TRUE(throws(bad, {"id"}, [&] { snapshot.get("tasks", {"web", "seven"}); }));
  EXPECT_TRUE(throws(bad, {"tasks"}, [&] { snapshot.get("tasks", {"web"}); }));
  EXPECT_TRUE(throws(bad, {"by_city"}, [&] { snapshot.scan_index("tasks", "by_cty"); }));
  EXPECT_TRUE(throws(bad, {"owner"}, [&] { put({.project = "web", .id = 8, .owner = "\xff"}); }));
}

// What does not compile. Each is paired with the nearest thing that does, so that a typing mistake
// here cannot pass for the rule.

TEST_F(DatabaseTest, UpsertEditsARowOrANewOneWithTheKey) {
  const auto add = [&](const std::string& project) {
    db.write({}, [&](WriteTxn& txn) {
      txn.upsert(tasks, project, -7,
                 [](things::Task& task) { task.rank = task.rank.value_or(0) + 1; });
    });
  };
  add("web");
  add("web");
  add("");
  EXPECT_EQ(db.get(tasks, "web", -7), (things::Task{.project = "web", .id = -7, .rank = 2}));
  EXPECT_EQ(db.get(tasks, "", -7), (things::Task{.id = -7, .rank = 1}));
  db.write({}, [](WriteTxn& txn) {
    EXPECT_TRUE(throws(ErrorCode::invalid_argument, {"may not change the key"}, [&] {
      txn.upsert(tasks, "new", 1, [](things::Task& task) { task.id = 2; });
    }));
    EXPECT_TRUE(throws(ErrorCode::invalid_argument, {"id"},
                       [&] { txn.upsert(tasks, "new", UINT64_MAX, [](things::Task&) {}); }));
  });
  EXPECT_EQ(db.revision(), 3U);
}

template <typename Owner, typename Table, typename... Key>
concept Gets = requires(Table table, Key... key) { std::declval<Owner>().get(table, key...); };
template <typename Owner, typename Source, typename... Key>
concept Scans = requires(Source source, Key... key) { std::declval<Owner>().scan(source, key...); };
template <typename Bound>
concept BoundsRank =
    requires(const Snapshot& snapshot, Bound bound) { snapshot.scan(tasks.by_rank).from(bound); };
template <typename Table, typename Record>
concept Puts = requires(WriteTxn& txn, Table table, Record record) { txn.put(table, record); };

TEST(TypedApi, WrongKeysAndReadsFromTemporariesDoNotCompile) {
  using Tasks = decltype(tasks);
  using ByOwner = decltype(tasks.by_owner);
  using Text = const char*;
  static_assert(Gets<const Snapshot&, Tasks, Text, int>);
  static_assert(Gets<WriteTxn&, Tasks, std::string, std::int64_t>);
  static_assert(!Gets<const Snapshot&, Tasks, Text>);
  static_assert(!Gets<const Snapshot&, Tasks, int, Text>);
  static_assert(!Gets<const Snapshot&, Tasks, Text, double>);
  static_assert(!Gets<const Snapshot&, Tasks, Text, int, int>);
  static_assert(!Gets<const Snapshot&, ByOwner, Text>);
  static_assert(!Gets<Snapshot, Tasks, Text, int>);

  static_assert(Scans<const Snapshot&, ByOwner, Text>);
  static_assert(!Scans<const Snapshot&, ByOwner, int>);
  static_assert(!Scans<const Snapshot&, ByOwner, Text, Text>);
  static_assert(!Scans<Snapshot, ByOwner, Text>);
  static_assert(Scans<const Snapshot&, Text> && !Scans<Snapshot, Text>);
  static_assert(BoundsRank<int> && !BoundsRank<Text>);

  static_assert(Puts<Tasks, things::Task> && !Puts<Tasks, things::Counter>);
  static_assert(std::convertible_to<Text, MessageType> && !std::convertible_to<Tasks, MessageType>);
}

}  // namespace
}  // namespace wakedb::testing
