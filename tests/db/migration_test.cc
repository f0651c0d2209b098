#include <wakedb/json.h>
#include <wakedb/log_query.h>
#include <wakedb/subscription.h>

#include "db/fixture.h"
#include "orders.wakedb.h"
#include "os/platform.h"
#include "support/hooked_files.h"
#include "things_v2.wakedb.h"

namespace wakedb::testing {
namespace {

using Ids = std::vector<std::int64_t>;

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

TEST_F(Migrations, WhatOnlyANewerSchemaHasIsRefusedByNameUntilThen) {
  const auto refuses = [&](std::string_view words, const Database::TxnFunction& function) {
    return throws(ErrorCode::invalid_argument, {words, "newer schema", "migrated"},
                  [&] { db.write({}, function); });
  };
  const auto puts = [](const things2::Task& task) {
    return [task](WriteTxn& txn) { txn.put(things2::tasks, task); };
  };
  EXPECT_TRUE(refuses(R"(no field "size";)", puts({.project = "web", .size = 9})));
  EXPECT_TRUE(refuses(R"(no field "place.floor";)",
                      puts({.project = "web", .place = things2::Place{.floor = 1}})));
  EXPECT_TRUE(refuses(R"("alarms")", [](WriteTxn& txn) { txn.put(things2::alarms, {.id = 1}); }));

  const Database other = Database::create(directory / "other", things2::schema());
  other.write({.type = things2::Resize}, puts({.project = "web", .size = 9}));
  const Diff diff = other.diff(0, 1);
  EXPECT_TRUE(refuses(R"(no field "size";)", [&](WriteTxn& txn) { txn.apply(*diff.begin()); }));

  EXPECT_TRUE(throws(ErrorCode::invalid_argument, {"UTF-8"},
                     [&] { db.write({}, puts({.project = "\xff", .size = 9})); }));
  EXPECT_EQ(db.write({}, puts({.project = "web"})).revision, 3U) << "it uses nothing new";
}

TEST_F(Migrations, OlderProgramThatMigratesIsToldThatItNeedNot) {
  open_newer();
  for (const bool dry_run : {true, false}) {
    EXPECT_TRUE(throws(ErrorCode::schema_mismatch, {"size was removed", "needs no migration"},
                       [&] { db.migrate(things::schema(), {.dry_run = dry_run}); }));
  }
}

TEST_F(Migrations, EnumValueFromANewerSchemaIsKeptAsItsNumberUntilThen) {
  const auto with_colors = [](const std::string& names) {
    return Schema::parse("enum Color : byte { " + names + R"( }
        table Pen (stored: "pens", primary_key: "id") { id: int; color: Color; })");
  };
  const Schema newer = with_colors("Red, Green");
  const Database pens = Database::create(directory / "pens", with_colors("Red"));
  const RowBuffer green = row_from_json(newer.table("pens"), R"({"id":1,"color":"Green"})");
  pens.write({}, [&](WriteTxn& txn) { txn.put(green.row()); });
  const Snapshot before = pens.snapshot();
  pens.migrate(newer);
  const Snapshot after = pens.snapshot();
  EXPECT_EQ(to_json(before.get("pens", {1}).value()), R"({"id":1,"color":1})");
  EXPECT_EQ(to_json(after.get("pens", {1}).value()), R"({"id":1,"color":"Green"})");
}

TEST_F(Migrations, OneThatOnlyRenamesOrMarksIsLoggedAndLeavesRowsEqual) {
  const Snapshot before = db.snapshot();
  db.migrate(things_with("table Task", "table Job"));
  db.migrate(things_with("note: string", "note: string (secret)"));
  const auto changes_of = [&](Revision revision) {
    return LogQuery(db, {.after = revision - 1}).next().value().schema_changes;
  };
  EXPECT_EQ(changes_of(3).size(), 1U);
  EXPECT_EQ(changes_of(4).back(), "table tasks, field note is now secret");

  put({.project = "web", .id = 1, .owner = "bo", .tags = {{"red"}}, .note = "hush"});
  const Snapshot after = db.snapshot();
  const Row older = before.get("tasks", {"web", 1}).value();
  const Row newer = after.get("tasks", {"web", 1}).value();
  for (const auto& changed : {changed_fields(older, newer), changed_fields(newer, older)}) {
    ASSERT_EQ(changed.size(), 1U);
    EXPECT_EQ(changed[0]->name, "owner");
  }
}

Schema shop_with(std::string_view piece, std::string_view replacement) {
  std::string text(shop::schema().text());
  return Schema::parse(text.replace(text.find(piece), piece.size(), replacement));
}

TEST_F(Migrations, OlderProgramReadsThePastOnceARequiredFieldIsSecret) {
  const Schema first = shop_with("paid: bool;", "");
  const Database shop = Database::create(directory / "shop", first);
  const RowBuffer row =
      row_from_json(first.table("orders"),
                    R"({"id":1,"label":"a","sizes":[],"at":{"x":1,"y":2},"buyer":{"name":"ana"}})");
  shop.write({}, [&](WriteTxn& txn) { txn.put(row.row()); });
  shop.migrate(shop::schema());
  shop.write({}, [](WriteTxn& txn) {
    txn.update(shop::orders, 1, [](shop::Order& order) { order.paid = true; });
  });
  const Snapshot paid = shop.snapshot();
  shop.migrate(shop_with("name: string (required)", "name: string (secret)"));

  const Snapshot past = shop.snapshot_at(1);
  EXPECT_EQ(past.get(shop::orders, 1).value().label(), "a");
  const Row before = past.get("orders", {1}).value();
  const Row after = paid.get("orders", {1}).value();
  for (const auto& changed : {changed_fields(before, after), changed_fields(after, before)}) {
    ASSERT_EQ(changed.size(), 1U);
    EXPECT_EQ(changed[0]->name, "paid");
  }
}

TEST_F(Migrations, RowsOfSchemasThatPartedWaysAreNotCompared) {
  const Schema numbers = things_with("value: long", "value: int");
  const Schema texts = things_with("value: long", "value: string");
  const RowBuffer number =
      row_from_json(numbers.table("counters"), R"({"name":"n","value":99999})");
  const RowBuffer text = row_from_json(texts.table("counters"), R"({"name":"n","value":"a"})");
  EXPECT_TRUE(
      throws(ErrorCode::schema_mismatch, {"compared"}, [&] { equal(text.row(), number.row()); }));
  EXPECT_TRUE(throws(ErrorCode::schema_mismatch, {"compared"},
                     [&] { changed_fields(number.row(), text.row()); }));
}

TEST_F(Migrations, OlderProgramLeavesAbsentWhatItTakesToBeRequired) {
  std::string text(shop::schema().text());
  constexpr std::string_view mark = " (required)";
  while (text.find(mark) != std::string::npos) text.erase(text.find(mark), mark.size());
  const Schema loose = Schema::parse(text.insert(text.find("count: int;") + 11, " gift: bool;"));
  const Database older = Database::create(directory / "shop", shop::schema());
  older.migrate(loose);
  for (const char* json : {R"({"id":1,"items":[{"count":2,"gift":true}]})", R"({"id":2})"}) {
    const RowBuffer row = row_from_json(loose.table("orders"), json);
    older.write({}, [&](WriteTxn& txn) { txn.put(row.row()); });
  }
  const auto updated = [&](int id, const auto& edit) {
    older.write({}, [&](WriteTxn& txn) { txn.update(shop::orders, id, edit); });
    const Snapshot now = older.snapshot();
    return to_json(now.get(shop::orders, id).value());
  };
  EXPECT_TRUE(older.get(shop::orders, 2) == shop::Order{.id = 2});

  const auto pay = [](shop::Order& order) { order.paid = true; };
  EXPECT_EQ(updated(1, pay), R"({"id":1,"items":[{"count":2,"gift":true}],"paid":true})");
  EXPECT_EQ(updated(2, pay), R"({"id":2,"paid":true})") << "two empty labels would clash";

  const auto fill_in = [](shop::Order& order) {
    order = {.id = 2, .label = "a", .sizes = {0}, .at = {0, 1}, .buyer = {.rank = 0}};
  };
  EXPECT_EQ(updated(2, fill_in), R"({"id":2,"label":"a","sizes":[0],"at":{"x":0,"y":1},)"
                                 R"("buyer":{"name":"","rank":0},"paid":false})");
  EXPECT_EQ(updated(2, [](shop::Order& order) { order = {.id = 2}; }),
            R"({"id":2,"label":"","sizes":[],"at":{"x":0,"y":0},)"
            R"("buyer":{"name":"","rank":5},"paid":false})");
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

Schema counters_kept_for(const std::string& age) {
  return things_with(R"("counters")", R"("counters", history: ")" + age + '"');
}

TEST_F(Migrations, AHistoryIsAddedChangedAndRemovedInTheLog) {
  const auto migrates = [&](const Schema& schema, const std::string& change) {
    const std::vector<std::string> changes = {"table counters keeps its history " + change};
    EXPECT_EQ(db.migrate(schema, {.dry_run = true}).changes, changes);
    const Revision revision = db.migrate(schema).revision;
    reopen({.migrate = true});
    EXPECT_EQ(db.schema(), schema);
    EXPECT_EQ(LogQuery(db, {.after = revision - 1}).next().value().schema_changes, changes);
  };
  migrates(counters_kept_for("1h"), "for 1h instead of for good");
  migrates(counters_kept_for("30d"), "for 30d instead of for 1h");
  migrates(things::schema(), "for good instead of for 30d");
}

TEST_F(Migrations, OpeningShortensAHistoryOnlyWhenThatIsAllowed) {
  const Schema month = counters_kept_for("30d");
  EXPECT_TRUE(throws(ErrorCode::schema_mismatch, {"for 30d instead of for good", "allow_drop"},
                     [&] { Database::open(path, month, {.migrate = true}); }));
  EXPECT_EQ(Database::open(path, month, {.migrate = true, .allow_drop = true}).schema(), month);
  EXPECT_TRUE(throws(ErrorCode::schema_mismatch, {"for 1h instead of for 30d"},
                     [&] { Database::open(path, counters_kept_for("1h"), {.migrate = true}); }));
  const Schema year = counters_kept_for("365d");
  EXPECT_EQ(Database::open(path, year, {.migrate = true}).schema(), year);
  for (const Schema& older : {things::schema(), month}) {
    EXPECT_EQ(Database::open(path, older, {.migrate = true, .allow_drop = true}).schema(), year);
  }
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

TEST_F(Migrations, ProgramFromBeforeASecretMarkCannotEraseThatSecret) {
  put({.project = "web", .id = 1, .note = "hush"});
  db.migrate(things_with("note: string", "note: string (secret)"));
  EXPECT_TRUE(throws(ErrorCode::schema_mismatch, {"became secret"},
                     [&] { put({.project = "web", .id = 1, .owner = "ana"}); }));
  put({.project = "web", .id = 1, .owner = "ana", .note = "hush"});
  EXPECT_EQ(db.get(things::tasks, "web", 1)->note, "hush");
}

TEST_F(Migrations, IndexOfAMigrationThatFailedLeavesNoEntries) {
  {
    HookedFiles files;
    files.on_write = [](const HookedFiles::Call&) { throw Error(ErrorCode::io, "injected"); };
    const Database failing = Database::open(path, {.clock = detail::platform_with(files)});
    EXPECT_THROW(failing.migrate(things2::schema()), Error);
  }
  db.write({}, [](WriteTxn& txn) { txn.erase(things::tasks, "web", 1); });
  const Snapshot snapshot = open_newer().snapshot();
  EXPECT_EQ(ids(snapshot.scan(things2::tasks.by_size)), Ids{2});
  EXPECT_EQ(snapshot.scan(things2::alarms).count(), 0U);
}

}  // namespace
}  // namespace wakedb::testing
