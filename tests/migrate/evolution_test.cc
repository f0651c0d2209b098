#include <wakedb/admin.h>
#include <wakedb/forget.h>
#include <wakedb/log_query.h>
#include <wakedb/subscription.h>

#include <filesystem>

#include "migrate/fixture.h"
#include "support/stored_bytes.h"

namespace wakedb::testing {
namespace {

constexpr ErrorCode mismatch = ErrorCode::schema_mismatch;

class Evolution : public FleetTest {
 protected:
  Revision rename_all() const {
    return migrate({{R"("devices")", R"("machines", renamed_from: "devices")"},
                    {"by_owner=owner", "by_owner=keeper"},
                    {"owner: string", R"(keeper: string (renamed_from: "owner"))"},
                    {"Idle", "Resting"}});
  }
};

TEST_F(Evolution, HistoryGoesOnAcrossARenameUnderTheNamesOfItsTime) {
  rename_all();
  const Revision changed = patch_device(R"({"keeper":"bo"})");
  EXPECT_TRUE(device_at(1).starts_with(R"({"id":1,"owner":"ana","count":5,"state":"Idle")"));
  EXPECT_TRUE(
      device_at(changed).starts_with(R"({"id":1,"keeper":"bo","count":5,"state":"Resting")"));
  for (const char* name : {"devices", "machines"}) {
    const std::vector<RowVersion> versions = db.history(name, {1});
    ASSERT_EQ(versions.size(), 2U);
    EXPECT_EQ(versions[0].change().table().name, "devices");
    EXPECT_EQ(versions[1].change().table().name, "machines");
    const Snapshot past = db.snapshot_at(1);
    EXPECT_TRUE(past.get(name, {1}));
    LogQuery query(db, {.tables = {name}});
    EXPECT_EQ(query.next().value().transaction.revision(), 1U);
    EXPECT_EQ(query.next().value().transaction.revision(), changed);
  }
  EXPECT_TRUE(to_json(*db.diff(1, changed).begin()).ends_with(R"("fields":["keeper"]})"));
  EXPECT_TRUE(throws(invalid, {"renamed", "keeper"}, [&] { patch_device(R"({"owner":"cy"})"); }));
}

TEST_F(Evolution, WhatWouldGiveStoredValuesAnotherMeaningIsRefused) {
  migrate({{"Idle", "Resting"}, {"count: int", R"(count: int (time: "s"))"}});
  EXPECT_TRUE(
      throws(mismatch, {"former name of Resting"}, [&] { migrate({{"Busy", "Busy, Idle"}}); }));
  EXPECT_TRUE(throws(mismatch, {"another time unit"}, [&] {
    migrate({{R"((time: "s"))", "(deprecated)"},
             {"; by_count=count", ""},
             {"(required);", R"((required); at: long (copied_from: "count", time: "us");)"}});
  }));
}

TEST_F(Evolution, AProgramFromBeforeARenameWorksAfterTheAttributeIsGone) {
  rename_all();
  migrate({{R"(, renamed_from: "devices")", ""},
           {R"( (renamed_from: "owner"))", ""},
           {"(required);", "(required); room: string;"}});
  const Schema newest = Schema::parse(db.schema().text());
  const Database older = Database::open(path, fleet1::schema(), {.migrate = true});
  EXPECT_EQ(older.schema(), newest);
  Subscription events = subscribe(older, {.topics = {"Device"}});
  older.write({.type = fleet1::Edit}, [](WriteTxn& txn) {
    txn.update(fleet1::devices, 1, [](fleet1::Device& device) { device.owner = "bo"; });
  });
  const Snapshot now = older.snapshot();
  EXPECT_EQ(now.scan(fleet1::devices.by_owner, "bo").count(), 1U);
  const auto batch = events.next(Wait::none());
  EXPECT_EQ(batch.value().begin()->after(fleet1::devices).value().owner(), "bo");

  const Snapshot past = db.snapshot_at(1);
  EXPECT_TRUE(past.get(newest.table("machines"), {1})) << "the newest program reads the past";
  EXPECT_TRUE(throws(mismatch, {"was renamed", "needs no migration"},
                     [&] { db.migrate(fleet1::schema(), {.allow_drop = true}); }));
}

TEST_F(Evolution, ARenameBackIsNewOnlyOnce) {
  const Schema first = db.schema();
  migrate({{"state: State", R"(mode: State (renamed_from: "state"))"}});
  const Schema second = Schema::parse(db.schema().text());
  const Schema third = edited(first, {{"state: State", R"(state: State (renamed_from: "mode"))"}});
  for (const Schema& program : {third, second, first, third}) {
    EXPECT_EQ(Database::open(path, program, {.migrate = true}).revision(), 3U);
  }
}

TEST_F(Evolution, LeavingSomethingOutNeverMakesAProgramNewer) {
  const Options eager = {.migrate = true, .allow_drop = true};
  for (const Edits& edits :
       {without_notes, Edits{{"by_owner=owner; ", ""}}, Edits{{"(message, event: \"Poked\")", ""}},
        Edits{{", topic: \"Note\"", ""}}}) {
    EXPECT_EQ(Database::open(path, edited(fleet1::schema(), edits), eager).revision(), 1U);
  }
  const Schema newer = edited(edited(fleet1::schema(), without_notes), {{"Busy", "Busy, Lost"}});
  EXPECT_TRUE(throws(mismatch, {"table notes is dropped", "allow_drop"},
                     [&] { Database::open(path, newer, {.migrate = true}); }));
  EXPECT_EQ(Database::open(path, newer, eager).schema(), newer);
  EXPECT_EQ(Database::open(path, fleet1::schema(), eager).schema(), newer);
}

TEST_F(Evolution, AProgramThatTheDatabaseNeverMetDropsNothing) {
  const Schema second = edited(fleet1::schema(), {{"Idle", "Resting"},
                                                  {"table Device", "table Machine"},
                                                  {"by_count=count", "by_state=state"}});
  const std::string young = directory / "young";
  Database::create(young, second);
  EXPECT_TRUE(throws(mismatch, {"by_state is dropped", "allow_drop"},
                     [&] { Database::open(young, fleet1::schema(), {.migrate = true}); }));
  const Schema first = edited(fleet1::schema(), {{"; by_count=count", ""}});
  EXPECT_EQ(Database::open(young, first).schema(), second);
  EXPECT_EQ(Database::open(young, first, {.migrate = true}).schema(), second);
}

TEST_F(Evolution, ANewSecretIsNotPassedOverForTheSakeOfADroppedTable) {
  migrate(without_notes);
  const Schema marked = edited(fleet1::schema(), {{"owner: string", "owner: string (secret)"}});
  EXPECT_TRUE(throws(mismatch, {"notes", "leave it out"},
                     [&] { Database::open(path, marked, {.migrate = true}); }));
}

TEST_F(Evolution, FiltersAndOlderProgramsFollowAnEnumsValueThroughItsNames) {
  migrate({{R"(topic: "Device")", R"(topic: "Device", filter_keys: "state")"}});
  Subscription idle = subscribe(db, {.topics = {TopicFilter("Device", "Idle")}});
  migrate({{"Idle", "Resting"}});
  patch_device(R"({"count":1})");
  EXPECT_TRUE(idle.next(Wait::none()));
  EXPECT_EQ(Database::open(path, fleet1::schema()).get(fleet1::devices, 1).value().state,
            fleet1::State::Idle);
}

TEST_F(Evolution, ADroppedTableKeepsItsPastUntilThatIsTrimmed) {
  const Schema smaller = edited(db.schema(), without_notes);
  EXPECT_TRUE(throws(mismatch, {"table notes", "--allow-drop"}, [&] { db.migrate(smaller); }));
  const Revision dropped = db.migrate(smaller, {.allow_drop = true}).revision;
  EXPECT_TRUE(throws(invalid, {"was dropped"}, [&] { db.get(fleet1::notes, 1); }));
  EXPECT_TRUE(throws(invalid, {"was dropped"},
                     [&] { write([](WriteTxn& txn) { txn.put(fleet1::notes, {.id = 2}); }); }));
  EXPECT_TRUE(throws(mismatch, {"another name"}, [&] { db.migrate(fleet1::schema()); }));

  db.trim(dropped - 1);
  compact(path);
  EXPECT_TRUE(repair(path).losses.empty());
  {
    const Snapshot past = db.snapshot_at(dropped - 1);
    EXPECT_EQ(past.scan(fleet1::notes.by_text, "a private note").count(), 1U);
  }
  EXPECT_EQ(verify_database(path).rows, 1U);
  db.trim(dropped);
  pack(db);
  EXPECT_FALSE(is_stored_anywhere(path, "a private note"));
  EXPECT_EQ(verify_database(path).rows, 1U);
}

TEST_F(Evolution, TheSpaceOfADroppedTableIsUsedAgainAfterATrim) {
  const std::string long_text(3000, 'x');
  const auto fill = [&](const auto& put) {
    write([&](WriteTxn& txn) {
      for (int id = 2; id < 1000; ++id) put(txn, id);
    });
    db.fold();
    return std::filesystem::file_size(path + "/tables.mdb");
  };
  const auto with_notes =
      fill([&](WriteTxn& txn, int id) { txn.put(fleet1::notes, {id, long_text}); });
  db.trim(migrate(without_notes));
  patch_device(R"({"count":1})");
  db.fold();
  const auto with_devices = fill([&](WriteTxn& txn, int id) {
    txn.put(fleet1::devices, {.id = id, .owner = long_text, .link = fleet1::Wired{}});
  });
  EXPECT_LT(with_devices, with_notes + with_notes / 4);
}

TEST_F(Evolution, ARowOfADroppedTableCanBeForgottenWhole) {
  write([](WriteTxn& txn) { txn.put(fleet1::notes, {.id = 2, .text = "another note"}); });
  write([](WriteTxn& txn) { txn.erase(fleet1::notes, 1); });
  write([](WriteTxn& txn) { txn.put(fleet1::notes, {.id = 1, .text = "a private note"}); });
  migrate(without_notes);
  EXPECT_EQ(db.history("notes", {1}).size(), 3U);
  backup(path, directory / "backup");
  EXPECT_EQ(forget(db, "notes", {{1}}, {.actor = "dpo", .reason = "asked"}).rows, 1U);
  EXPECT_FALSE(is_stored_anywhere(path, "a private note"));
  EXPECT_TRUE(repair(path, {.backup = directory / "backup"}).losses.empty());
  EXPECT_FALSE(is_stored_anywhere(path, "a private note"));
  verify_database(path);
  const Snapshot past = db.snapshot_at(2);
  EXPECT_EQ(past.scan(fleet1::notes).count(), 1U);
}

TEST_F(Evolution, ASecretOfADroppedTableStaysHiddenInItsPast) {
  migrate({{"text: string", "text: string (secret)"}});
  migrate(without_notes);
  EXPECT_EQ(to_json(db.history("notes", {1}).at(0).change().row()), R"({"id":1})");
}

TEST_F(Evolution, ADroppedTableTakesTheLaterSecretsOfATypeThatItShares) {
  migrate({{"text: string;", "text: string; wire: Wired;"}});
  write([&](WriteTxn& txn) {
    const RowBuffer row =
        row_from_json(txn.schema().table("notes"), R"({"id":2,"wire":{"port":9}})");
    txn.put(row.row());
  });
  migrate(without_notes);
  migrate({{"port: int", "port: int (secret)"}});
  EXPECT_EQ(to_json(db.history("notes", {2}).at(0).change().row()), R"({"id":2,"wire":{}})");
}

TEST_F(Evolution, ARetiredTypeIsRefusedButItsPastIsFound) {
  db.write({.type = fleet1::Poke}, [](WriteTxn& txn) { txn.erase(fleet1::notes, 1); });
  migrate({{R"((message, event: "Poked"))", ""}});
  EXPECT_TRUE(
      throws(invalid, {"retired"}, [&] { db.write({.type = fleet1::Poke}, [](auto&) {}); }));
  EXPECT_EQ(LogQuery(db, {.types = {"Poke"}}).next().value().transaction.revision(), 2U);
  Subscription events = subscribe(db, {.types = {"Poked"}, .start = Start::floor()});
  EXPECT_TRUE(events.next(Wait::none()));
}

TEST_F(Evolution, ARunningProgramGoesOnAfterAWideningUntilItWouldMisread) {
  Subscription events = subscribe(db, {.topics = {"Device"}});
  migrate(widened);
  const auto count_on = [](WriteTxn& txn) {
    txn.update(fleet1::devices, 1, [](fleet1::Device& device) { ++device.count; });
  };
  EXPECT_NE(device_at(write(count_on)).find(R"("total":6)"), std::string::npos);
  const Batch counted = events.next().value();
  EXPECT_EQ(counted.begin()->after(fleet1::devices).value().count(), 6);
  {
    const Snapshot now = db.snapshot();
    EXPECT_EQ(now.scan_index("devices", "by_count").eq(6).count(), 1U);
  }

  patch_device(R"({"total":5000000000})");
  const Snapshot now = db.snapshot();
  const Batch batch = events.next().value();
  const Change change = db.history("devices", {1}).back().change();
  for (const std::function<void()>& misread : std::vector<std::function<void()>>{
           [&] { now.get(fleet1::devices, 1); }, [&] { now.scan(fleet1::devices).count(); },
           [&] { now.scan(fleet1::devices.by_count, 77).count(); },
           [&] { batch.begin()->after(fleet1::devices); }, [&] { change.after(fleet1::devices); },
           [&] { write([](WriteTxn& txn) { txn.put(fleet1::devices, {.id = 1}); }); },
           [&] { Database::open(path, fleet1::schema()); }}) {
    EXPECT_TRUE(throws(mismatch, {"count was replaced by total"}, misread));
  }
  EXPECT_TRUE(db.get(fleet1::notes, 1));
}

TEST_F(Evolution, AnOlderProgramKeepsAMemberThatItDoesNotKnow) {
  migrate({{"union Link { Wired }", "table Radio { band: int; } union Link { Wired, Radio }"},
           {"port: int;", "port: int; speed: int;"}});
  const auto updated = [&](const auto& edit) {
    const std::string json =
        device_at(write([&](WriteTxn& txn) { txn.update(fleet1::devices, 1, edit); }));
    return json.substr(json.find("\"link_type\""));
  };
  const auto count_on = [](fleet1::Device& device) { ++device.count; };
  patch_device(R"({"link":{"port":1,"speed":10}})");
  EXPECT_EQ(updated(count_on), R"("link_type":"Wired","link":{"port":1,"speed":10}})");
  patch_device(R"({"link_type":"Radio","link":{"band":5}})");
  EXPECT_EQ(db.get(fleet1::devices, 1).value().link.index(), 0U);
  EXPECT_EQ(updated(count_on), R"("link_type":"Radio","link":{"band":5}})");
  EXPECT_EQ(updated([](fleet1::Device& device) { device.link = fleet1::Wired{2}; }),
            R"("link_type":"Wired","link":{"port":2,"speed":0}})");
  EXPECT_TRUE(throws(invalid, {"link", "required"},
                     [&] { updated([](fleet1::Device& device) { device.link = {}; }); }));
}

}  // namespace
}  // namespace wakedb::testing
