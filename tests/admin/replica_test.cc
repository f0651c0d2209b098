#include <wakedb/replica.h>

#include "admin/histories.h"

namespace wakedb::testing {
namespace {

class Replica : public AdminTest {
 protected:
  static void expect_refusals(const Database& replica) {
    const auto refused = [&](const std::function<void()>& write) {
      return throws(ErrorCode::read_only, {replica.path(), "is a replica"}, write);
    };
    const Position before = replica.snapshot().position();
    const auto put = [](WriteTxn& txn) { txn.put(things::tasks, {.project = "new", .id = 1}); };
    const Schema wider = things_with("namespace things;",
                                     "namespace things; table Note (stored: "
                                     "\"more_notes\", primary_key: \"id\") { id: int; }");
    EXPECT_TRUE(is_replica(replica));
    EXPECT_TRUE(refused([&] { replica.write({}, put); }));
    EXPECT_TRUE(refused([&] { replica.write_async({}, put); }));
    EXPECT_TRUE(refused([&] { replica.write({.index = 1U << 30U}, [](WriteTxn&) {}); }));
    EXPECT_TRUE(refused([&] { replica.migrate(wider); }));
    EXPECT_TRUE(refused([&] { Database::open(replica.path(), wider, {.migrate = true}); }));
    replica.sync();
    EXPECT_EQ(replica.snapshot().position(), before);
  }
};

TEST_F(Replica, RefusesWritesThroughEveryHandleAndAfterARebuild) {
  {
    const Database replica = create_replica(target, first_record(db));
    expect_refusals(replica);
    expect_refusals(Database::open(target));
  }
  rebuild(target);
  expect_refusals(Database::open(target));
  EXPECT_FALSE(is_replica(db));
}

TEST_F(Replica, TakesRecordsAndBookkeeping) {
  const Database replica = create_replica(target, first_record(db));
  write_history(db, 60, random);
  for (const std::string& record : records(db)) append_record(replica, record);
  replica.write({}, [](WriteTxn& txn) {
    txn.set_consumer_position("own", txn.position());
    txn.set_note("own", "key", "value");
  });
  replica.set_retention({.max_bytes = 1U << 30U});
  replica.trim(10);
  const Snapshot snapshot = replica.snapshot();
  EXPECT_EQ(contents(snapshot), contents(db.snapshot()));
  EXPECT_EQ(snapshot.note("own", "key"), "value");
  EXPECT_EQ(verify_database(target).floor, 10U);
}

TEST_F(Replica, BackupAndReplayOfItAreWritable) {
  create_replica(target, first_record(db));
  backup(target, directory / "backup");
  replay(target, directory / "replay");
  for (const char* name : {"backup", "replay"}) {
    const Database copy = Database::open(directory / name);
    EXPECT_FALSE(is_replica(copy));
    set_counter(copy, "a", 1);
    EXPECT_EQ(copy.revision(), 1U);
  }
}

TEST_F(Replica, DatabaseBecomesOneOnlyWithNoWriterOpen) {
  set_counter(db, "a", 1);
  backup(path, target);
  for (const Durability durability : {Durability::synced, Durability::buffered}) {
    const Database writer = Database::open(target, {.durability = durability});
    EXPECT_TRUE(throws(ErrorCode::busy, {"is open"}, [&] { make_replica(target); }));
    EXPECT_FALSE(is_replica(writer));
  }
  const Database reader = Database::open(target, {.read_only = true});
  make_replica(target);
  EXPECT_TRUE(is_replica(reader));
  const Database replica = Database::open(target);
  make_replica(target);
  expect_refusals(replica);
}

}  // namespace
}  // namespace wakedb::testing
