#include <atomic>
#include <thread>

#include "query/fixture.h"
#include "support/errors.h"

namespace wakedb::testing {
namespace {

class Revert : public DevicesTest {
 protected:
  Reverted undo(const RevertOptions& options) const { return revert(db, {}, options); }

  /// Gives the devices 1, 2 and so on these serial numbers, in one transaction.
  Revision assign_serials(const std::string& actor, const Words& serials) const {
    const auto assign = [&](WriteTxn& txn) {
      for (int id = 1; id <= std::ssize(serials); ++id) set(txn, id, R"("serial":null)");
      for (int id = 0; const std::string& serial : serials)
        set(txn, ++id, fmt::format(R"("serial":"{}")", serial));
    };
    return db.write({.actor = actor}, assign).revision;
  }
};

TEST_F(Revert, UniqueValuesAreTradedBack) {
  assign_serials("bo", {"a", "b", "c"});
  undo({.revisions = {assign_serials("ana", {"b", "c", "a"})}});
  EXPECT_TRUE(db.diff(1, 3).empty());
}

TEST_F(Revert, ARowThatCannotHaveItsValueBackKeepsOthersFromTakingItsOwn) {
  assign_serials("bo", {"a", "b", "c", "x"});
  const Revision shift = assign_serials("ana", {"z", "a", "b", "y"});
  set("bo", 9, R"("serial":"c")");
  EXPECT_TRUE(throws(ErrorCode::conflict, {"by_serial"}, [&] { undo({.revisions = {shift}}); }));
  const Reverted result = undo({.revisions = {shift}, .skip_conflicts = true});
  EXPECT_EQ(result.conflicts.size(), 3U);
  for (const int id : {1, 2, 3}) EXPECT_EQ(device(id), device(id, shift));
  EXPECT_EQ(device(4), device(4, 1));
}

TEST_F(Revert, MistakesAreUndoneOneAfterAnotherAndSoIsAnUndo) {
  for (const char* version : {"1", "2", "3"}) set("ana", 1, std::string(R"("version":)") + version);
  EXPECT_TRUE(
      throws(ErrorCode::conflict, {"version", "revision 3"}, [&] { undo({.revisions = {2}}); }));
  undo({.revisions = {3}});
  const Revision last = undo({.revisions = {2}}).revision.value();
  EXPECT_EQ(device(1), device(1, 1));
  EXPECT_FALSE(undo({.revisions = {2}}).revision);
  undo({.revisions = {last}});
  EXPECT_EQ(device(1), device(1, 2));
}

TEST_F(Revert, AnEarlierUndoOfAPartIsNoConflict) {
  set("bo", 1, R"("version":1)");
  set("ana", 1, R"("version":2)");
  set("ana", 1, R"("version":3)");
  undo({.revisions = {3}});
  undo({.actors = {"ana"}});
  EXPECT_EQ(device(1), device(1, 1));
  EXPECT_FALSE(undo({.actors = {"ana"}}).revision);
}

TEST_F(Revert, GoesIntoAUnionsMemberAndReplacesAnotherMemberWhole) {
  set("bo", 1, R"("uplink_type":"Cable","uplink":{"port":1})");
  set("ana", 1, R"("uplink_type":"Wifi","uplink":{"ssid":"a","channel":1})");
  set("ana", 1, R"("uplink":{"ssid":"b","channel":1})");
  set("bo", 1, R"("uplink":{"ssid":"b","channel":6})");
  undo({.revisions = {3}});
  EXPECT_TRUE(contains(device(1), R"("uplink":{"ssid":"a","channel":6})"));
  EXPECT_TRUE(throws(ErrorCode::conflict, {"uplink"}, [&] { undo({.revisions = {2}}); }));
  undo({.after = 1});
  EXPECT_EQ(device(1), device(1, 1));
}

TEST_F(Revert, GoesAcrossAMigrationThatWidensTheField) {
  set("bo", 1, R"("load":1.5)");
  set("ana", 1, R"("load":2.5)");
  std::string text(schema.text());
  text.replace(text.find("load: float"), 11, "load: float (deprecated)");
  text.insert(text.find("\n}", text.find("seen:")), R"( wide: double (copied_from: "load");)");
  db.migrate(Schema::parse(text));
  output({"apply", "-", "--buffered"},
         R"({"ops":[{"patch":"devices","key":["eu",1],"set":{"on":true}}]})");
  EXPECT_TRUE(throws(invalid, {"migration"}, [&] { undo({.revisions = {3}}); }));
  undo({.actors = {"ana"}});
  EXPECT_EQ(output({"scan", "devices", "--fields", "wide,on"}), "{\"wide\":1.5,\"on\":true}\n");
}

TEST_F(Revert, WhatItRevertedOutlivesPacksErasuresAndReplays) {
  db.write({.actor = "ana"}, [&](WriteTxn& txn) {
    for (const int id : {1, 2}) set(txn, id, "");
  });
  undo({.actors = {"ana"}});
  const std::string evidence = digest(db, 0, 2).text;
  output({"forget", "devices", "eu", "1", "--actor", "a", "--reason", "r"});
  replay(database, directory / "copy");
  for (const Database& copy : {db, Database::open(directory / "copy")}) {
    EXPECT_EQ(copy.history("devices", {"eu", 2}).back().transaction.reverts(),
              std::vector<Revision>{1});
    EXPECT_EQ(digest(copy, 0, 2).text, evidence);
  }
  EXPECT_TRUE(throws(ErrorCode::trimmed, {"revision 2", "devices", "erased"},
                     [&] { undo({.revisions = {2}}); }));
}

TEST_F(Revert, SkippingConflictsUndoesTheRowsThatAnErasureHasLeft) {
  assign_serials("bo", {"a", "b", "c"});
  const Revision mistake = assign_serials("ana", {"x", "y", "z"});
  db.write({}, [](WriteTxn& txn) { txn.erase("devices", {"eu", 1}); });
  for (const char* id : {"1", "2"})
    output({"forget", "devices", "eu", id, "--actor", "a", "--reason", "r"});
  const std::string forgotten = device(2);
  EXPECT_TRUE(throws(ErrorCode::trimmed, {"erased", "--skip-conflicts"},
                     [&] { undo({.revisions = {mistake}}); }));
  EXPECT_TRUE(contains(output({"revert", "--actor", "ana", "--skip-conflicts", "--dry-run"}),
                       R"("table":"devices","key":null,"field":null,"revision":2,)"));
  EXPECT_EQ(undo({.revisions = {mistake}, .skip_conflicts = true}).conflicts.size(), 1U);
  EXPECT_FALSE(contains(output({"scan", "devices"}), R"("id":1,)"));
  EXPECT_EQ(device(2), forgotten);
  EXPECT_EQ(device(3), device(3, 1));
}

TEST_F(Revert, ExpiredChangesAreRefusedByNameUnlessTheyAreLeftOut) {
  db.close();
  ManualClock clock;
  clock.skew(Clock::system().now() - ManualClock::start);
  db = Database::open(database, {.clock = &clock});
  const RowBuffer beat = row_from_json(schema.table("beats"), R"({"id":1})");
  db.write({.actor = "ana"}, [&](WriteTxn& txn) { txn.put(beat.row()); });
  set("ana", 1, "");
  clock.advance(std::chrono::hours(2));
  set("bo", 2, "");
  db.write({.actor = "ana"}, [](WriteTxn& txn) { txn.erase("beats", {1}); });
  pack(db);
  EXPECT_TRUE(throws(ErrorCode::trimmed, {"revision 1 may be", "beats", "expired", "--table"},
                     [&] { undo({.actors = {"ana"}}); }));
  const Reverted skipped = undo({.actors = {"ana"}, .skip_conflicts = true, .dry_run = true});
  EXPECT_EQ(skipped.reverts, std::vector<Revision>{2});
  EXPECT_EQ(skipped.changes.size(), 1U) << "the beat that she both made and deleted stays away";
  ASSERT_EQ(skipped.conflicts.size(), 1U);
  EXPECT_EQ(skipped.conflicts[0].table, "beats");
  EXPECT_EQ(undo({.actors = {"ana"}, .tables = {"devices"}}).reverts, std::vector<Revision>{2});
  db.close();
}

TEST_F(Revert, NoWriteThatRacesWithItIsLost) {
  set("bo", 1, "");
  std::atomic<int> count = 0;
  std::jthread writer([&](const std::stop_token& stop) {
    const auto increment = [&](WriteTxn& txn) {
      EXPECT_TRUE(contains(to_json(txn.get(devices, {"eu", 1}).value()),
                           fmt::format(R"("big":{},)", count.load())));
      set(txn, 1, fmt::format(R"("big":{})", ++count));
    };
    while (!stop.stop_requested() && count < 20'000) db.write({}, increment);
  });
  for (int round = 0; round < 50; ++round) {
    EXPECT_TRUE(undo({.revisions = {set("ana", 1, R"("on":true)")}}).revision);
  }
}

TEST_F(Revert, TheCommandListsConflictsAndSkipsThemWhenAsked) {
  set("bo", 1, R"("version":1,"pin":1)");
  set("ana", 1, R"("version":2,"pin":4711)");
  set("cy", 1, R"("version":3)");
  const Finished refused = attempt({"revert", "--actor", "ana"});
  EXPECT_TRUE(failed_with(refused, 1, {"1 conflict", "--skip-conflicts"}));
  EXPECT_TRUE(
      contains(refused.out, R"("key":["eu",1],"field":"version","revision":2,"changed_at":3})"));

  const std::string preview = output({"revert", "--actor", "ana", "--skip-conflicts", "--dry-run"});
  EXPECT_TRUE(contains(preview, R"("fields":["pin"])"));
  EXPECT_FALSE(contains(preview, "4711"));
  EXPECT_EQ(db.revision(), 3U);

  output({"revert", "--actor", "ana", "--skip-conflicts", "--as", "di", "--as-type", "Undo",
          "--reason", "why"});
  EXPECT_TRUE(contains(output({"log", "--after", "3"}),
                       R"("type":"Undo","actor":"di","reason":"why","reverts":[2])"));
  EXPECT_TRUE(contains(device(1), R"("version":3)") && contains(device(1), R"("pin":1,)"));
}

TEST_F(Revert, ChoosingNothingIsWrongUsage) {
  set("ana", 1, "");
  for (const Words& words :
       {Words{"revert"}, {"revert", "--table", "devices"}, {"revert", "--actor", "anna"}}) {
    EXPECT_TRUE(failed_with(attempt(words), 2, {}));
  }
  EXPECT_EQ(db.revision(), 1U);
}

}  // namespace
}  // namespace wakedb::testing
