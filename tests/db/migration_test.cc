#include <wakedb/json.h>
#include <wakedb/subscription.h>

#include "db/fixture.h"
#include "support/hooked_files.h"
#include "things_v2.wakedb.h"

namespace wakedb::testing {
namespace {

using Ids = std::vector<std::int64_t>;

/// The schema of things.fbs, with one piece of its text replaced.
Schema things_with(std::string_view piece, std::string_view replacement) {
  std::string text(things::schema().text());
  return Schema::parse(text.replace(text.find(piece), piece.size(), replacement));
}

class Migrations : public DatabaseTest {
 protected:
  Migrations() {
    put({.project = "web", .id = 1, .owner = "ana", .tags = {{"red"}}, .note = "hush"});
    db.fold();
    put({.project = "api", .id = 2, .owner = "ana"});
  }

  Database open_newer() { return Database::open(path, things2::schema(), {.migrate = true}); }
};

TEST_F(Migrations, NewIndexIsBuiltOverExistingRowsInOneRevision) {
  const Snapshot before = db.snapshot();
  const Migration migration = db.migrate(things2::schema(), {.actor = "ana"});
  EXPECT_EQ(migration.revision, 3U);
  EXPECT_FALSE(migration.changes.empty());
  EXPECT_TRUE(db.migrate(things2::schema()).changes.empty());
  reopen();
  before_and_after_fold([](const Snapshot& snapshot) {
    EXPECT_EQ(snapshot.revision(), 3U);
    EXPECT_EQ(ids(snapshot.scan(things2::tasks.by_size, 3)), (Ids{2, 1}));
    EXPECT_EQ(snapshot.scan(things2::alarms).count(), 0U);
  });
  EXPECT_EQ(before.schema(), things::schema());
  EXPECT_EQ(ids(before.scan(things::tasks.by_tag, "red")), Ids{1});
  const Transaction logged = *db.read_log(2).next();
  EXPECT_TRUE(logged.is_migration());
  EXPECT_EQ(logged.actor(), "ana");
}

TEST_F(Migrations, NewerProgramMigratesOnlyWhenItAsks) {
  EXPECT_TRUE(throws(ErrorCode::schema_mismatch, {"migrate", "alarms"},
                     [&] { Database::open(path, things2::schema()); }));
  EXPECT_FALSE(db.migrate(things2::schema(), {.dry_run = true}).changes.empty());
  EXPECT_EQ(db.revision(), 2U);
  EXPECT_EQ(open_newer().revision(), 3U);
  EXPECT_EQ(open_newer().revision(), 3U);
}

TEST_F(Migrations, OpeningLogsWhoMigrated) {
  Database::open(path, things2::schema(), {.migrate = true, .migration_actor = "agent 2.0"});
  EXPECT_EQ(db.read_log(2).next().value().actor(), "agent 2.0");
}

TEST_F(Migrations, AnOlderProgramAppliesAChangeExactlyWhicheverSchemaItsRowsHave) {
  const Database newer = open_newer();
  const auto size = [&] { return newer.get(things2::tasks, "web", 1).value().size; };
  const auto resize = [](WriteTxn& txn) {
    txn.update(things2::tasks, "web", 1, [](auto& task) { task.size = 9; });
  };
  const Revision resized = newer.write({.type = things2::Resize}, resize).revision;

  // This insert is from before the field existed.
  const RowVersion insert = db.history(things::tasks, "web", 1).front();
  db.write({}, [&](WriteTxn& txn) { txn.apply(insert.change()); });
  EXPECT_EQ(size(), 3);

  db.write({}, [](WriteTxn& txn) { txn.erase(things::tasks, "web", 1); });
  put({.project = "web", .id = 5});
  db.write({}, [&](WriteTxn& txn) {
    for (const Change& change : db.diff(txn.revision(), resized)) txn.apply(change);
  });
  EXPECT_EQ(size(), 9);
  EXPECT_TRUE(db.diff(resized, db.revision()).empty());
}

TEST_F(Migrations, RowsOfTwoSchemasCompareTheSameEitherWayRound) {
  const Snapshot before = db.snapshot();
  open_newer().write({.type = things2::Resize}, [](WriteTxn& txn) {
    txn.update(things2::tasks, "web", 1, [](auto& task) { task.size = 9; });
  });
  const Snapshot after = db.snapshot();
  const Row older = row_of(before.get(things::tasks, "web", 1).value());
  const Row newer = row_of(after.get(things::tasks, "web", 1).value());
  EXPECT_FALSE(equal(older, newer) || equal(newer, older));
  EXPECT_EQ(changed_fields(older, newer).at(0)->name, "size");
  EXPECT_EQ(changed_fields(newer, older), changed_fields(older, newer));
  EXPECT_EQ(to_json(after.get(things::tasks, "web", 1).value()),
            R"({"project":"web","id":1,"owner":"ana","tags":["red"],"size":9})");
}

TEST_F(Migrations, WhatWouldMisreadStoredRowsIsRefusedByName) {
  const auto refuses = [&](ErrorCode code, std::string_view name, const Schema& schema) {
    return throws(code, {name}, [&] { db.migrate(schema, {.dry_run = true}); }) &&
           throws(code, {name}, [&] { db.migrate(schema); }) &&
           throws(code, {name}, [&] { Database::open(path, schema, {.migrate = true}); });
  };
  constexpr ErrorCode mismatch = ErrorCode::schema_mismatch;
  EXPECT_TRUE(refuses(mismatch, "value", things_with("value: long", "value: int")));
  EXPECT_TRUE(refuses(mismatch, "value", things_with("value: long", "value: long = 1")));
  EXPECT_TRUE(refuses(mismatch, "tasks", things_with("\"project,id\"", "\"id,project\"")));
  EXPECT_TRUE(throws(mismatch, {"note"}, [&] { db.migrate(things_with("note: string;", "")); }));
  EXPECT_TRUE(refuses(ErrorCode::unique_violation, "one_each",
                      things_with("unique: \"", "unique: \"one_each=owner; ")));
  EXPECT_EQ(db.revision(), 2U);
  EXPECT_EQ(db.schema(), things::schema());
}

TEST_F(Migrations, OlderProgramKeepsFieldsAndIndexesThatItDoesNotKnow) {
  const Database newer = open_newer();
  newer.write({.type = things2::Resize}, [](WriteTxn& txn) {
    txn.put(things2::tasks, {.project = "web",
                             .id = 1,
                             .place = things2::Place{.city = "Oslo", .floor = 4},
                             .size = 9});
  });
  // First as a program that is still running, and then as one that was rolled back to.
  for (const char* city : {"Bergen", "Bodø"}) {
    put({.project = "web", .id = 1, .tags = {{city}}, .place = things::Place{.city = city}});
    put({.project = city, .id = 7});
    const Snapshot snapshot = newer.snapshot();
    EXPECT_EQ(snapshot.get(things2::tasks, "web", 1)->place()->floor(), 4);
    EXPECT_EQ(snapshot.get(things2::tasks, "web", 1)->place()->city(), city);
    EXPECT_EQ(ids(snapshot.scan(things2::tasks.by_size, 9)), Ids{1});
    EXPECT_EQ(ids(snapshot.scan(things2::tasks.by_project, city)), Ids{7});

    reopen({.migrate = true});
    const Snapshot own = db.snapshot();
    EXPECT_EQ(own.schema(), things2::schema());
    EXPECT_EQ(ids(own.scan(things::tasks.by_tag, city)), Ids{1}) << "an index that was dropped";
  }
}

TEST_F(Migrations, OlderProgramNeverUndoesAMigrationOfIndexesAlone) {
  const Schema indexed = things_with("index: \"", "index: \"by_note=note; ");
  db.migrate(indexed);
  reopen({.migrate = true});
  EXPECT_EQ(db.schema(), indexed);
}

TEST_F(Migrations, OpeningNeverTakesASecretMarkAway) {
  const Schema marked = things_with("note: string", "note: string (secret)");
  Database::create(directory / "marked", marked);
  EXPECT_EQ(Database::open(directory / "marked", things::schema(), {.migrate = true}).schema(),
            marked);
}

TEST_F(Migrations, OlderProgramsWritesStillMakeEventsOnceTypesAreDeclared) {
  const Database newer = open_newer();
  Subscription feed = subscribe(newer);
  put({.project = "web", .id = 3});
  const auto batch = feed.next(Wait::none());
  ASSERT_TRUE(batch);
  EXPECT_EQ(batch->begin()->type(), "Inserted");
  EXPECT_TRUE(throws(ErrorCode::invalid_argument, {"Resize"}, [&] {
    newer.write({}, [](WriteTxn& txn) { txn.put(things2::alarms, {.id = 1}); });
  }));
}

TEST_F(Migrations, FieldMarkedSecretLaterIsHiddenInThePastToo) {
  db.migrate(things_with("unique:", "topic: \"Task\", unique:"));
  put({.project = "web", .id = 1, .note = "hush hush"});
  put({.project = "web", .id = 1, .note = "hush hush hush"});
  Subscription under_way = subscribe(db, {.start = Start::floor()});
  EXPECT_NE(to_json(*under_way.next()).find("hush"), std::string::npos);

  db.migrate(things2::schema());
  const Snapshot past = db.snapshot_at(1);
  const std::vector<RowVersion> versions = db.history("tasks", {"web", 1});
  const Diff diff = db.diff(0, 1);
  const std::string shown = to_json(*under_way.next()) + to_json(*past.get("tasks", {"web", 1})) +
                            to_json(versions.at(0).change().row()) + to_json(diff.begin()->row());
  EXPECT_EQ(shown.find("hush"), std::string::npos) << shown;
  EXPECT_EQ(past.get(things2::tasks, "web", 1)->note(), "hush");
}

TEST_F(Migrations, IndexOfAMigrationThatFailedLeavesNoEntries) {
  {
    HookedFiles files;
    files.on_write = [](const HookedFiles::Call&) { throw Error(ErrorCode::io, "injected"); };
    const Database failing = Database::open(path, {.file_system = &files});
    EXPECT_THROW(failing.migrate(things2::schema()), Error);
  }
  db.write({}, [](WriteTxn& txn) { txn.erase(things::tasks, "web", 1); });
  const Snapshot snapshot = open_newer().snapshot();
  EXPECT_EQ(ids(snapshot.scan(things2::tasks.by_size)), Ids{2});
  EXPECT_EQ(snapshot.scan(things2::alarms).count(), 0U);
}

}  // namespace
}  // namespace wakedb::testing
