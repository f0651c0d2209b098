// When a reconciler resyncs, and which keys it then takes.

#include <latch>

#include "cdc/converging_fixture.h"

namespace wakedb::testing {
namespace {

using namespace tracker;
using namespace std::chrono_literals;

TEST_F(Converging, NewTopicsLeadToAResync) {
  add_person("ana");
  put({.project = "web", .id = 1});
  EXPECT_EQ(calls_of_one_run(), Lines{"ana"});
  options.topics = {"Person", "Task"};
  EXPECT_EQ(calls_of_one_run(), (Lines{"ana", "web/1"}));
  options.topics = {"Task", "Person"};
  EXPECT_EQ(calls_of_one_run(), Lines{});
}

TEST_F(Converging, OnlyItsTypesLeadToKeysAndNewTypesLeadToAResync) {
  add_person("ana");
  options.types = {"Tidy"};
  EXPECT_EQ(calls_of_one_run(), Lines{"ana"});
  add_person("bo");
  db.write({.type = Tidy}, [](WriteTxn& txn) { txn.erase(people, "ana"); });
  EXPECT_EQ(calls_of_one_run(), Lines{"ana"});
  options.types = {"Tidy", "Edited"};
  EXPECT_EQ(calls_of_one_run(), Lines{"bo"});
  options.types = {"Edit"};
  EXPECT_TRUE(
      throws(ErrorCode::invalid_argument, {"makes \"Edited\""}, [&] { calls_of_one_run(); }));
}

TEST_F(Converging, AResyncThatIsAskedForTriesATerminalKeyThatHasNoRow) {
  options.resync = 1min;
  answer("gone", Outcome::terminal("no route"));
  Reconciler reconciler(db, options);
  EXPECT_EQ(calls(reconciler), Lines{});
  reconciler.enqueue("gone");
  EXPECT_EQ(calls(reconciler), Lines{"gone"});
  EXPECT_EQ(calls(reconciler, 1min), Lines{});
  answer("gone", std::nullopt);
  reconciler.resync();
  EXPECT_EQ(calls(reconciler), Lines{"gone"});
  EXPECT_TRUE(reconciler.failures().empty());
}

TEST_F(Converging, ASnapshotThatIsCutShortBeginsAgainAndStillSeesDeletes) {
  for (const char* name : {"ana", "bo"}) add_person(name);
  answer("bo", Outcome::fatal("enough"));
  EXPECT_TRUE(
      throws(ErrorCode::fatal_outcome, {}, [&] { Reconciler(db, options).wait_stopped(); }));
  EXPECT_TRUE(status("mirror").in_snapshot);
  EXPECT_EQ(world, Names{"ana"});
  remove_person("ana");
  answer("bo", std::nullopt);
  calls_of_one_run();
  EXPECT_EQ(world, Names{"bo"});
}

TEST_F(Converging, ResyncOnStartTriesEveryKeyAtOnce) {
  for (const char* name : {"ana", "bo", "cy"}) add_person(name);
  answer("bo", down);
  answer("cy", Outcome::terminal("bad"));
  options.resync_on_start = true;
  for (int run = 0; run < 2; ++run) {
    const Lines made = calls_of_one_run();
    EXPECT_EQ(Names(made.begin(), made.end()), (Names{"ana", "bo", "cy"}));
  }
  EXPECT_EQ(status("mirror").failures.at(0).attempts, 2U);
}

TEST_F(Converging, TrimmedPastWhileStoppedItResyncsAndRemovesTheOrphan) {
  list_the_world();
  for (const char* name : {"ana", "bo"}) add_person(name);
  EXPECT_EQ(calls_of_one_run(), (Lines{"ana", "bo"}));
  db.trim(remove_person("bo"), {.force = true});
  EXPECT_EQ(calls_of_one_run(), (Lines{"ana", "bo"}));
  EXPECT_EQ(world, Names{"ana"});
  EXPECT_FALSE(status("mirror").trimmed);
}

TEST_F(Converging, TrimmedPastWhileRunningItResyncsAndRemovesTheOrphan) {
  std::latch entered(1);
  std::latch released(1);
  list_the_world();
  options.keys = [&](const Event& event) {
    if (event.op() == Event::Op::insert) {
      entered.count_down();
      released.wait();
    }
    return Lines{std::string(event.key())};
  };
  add_person("bo");
  const Reconciler reconciler(db, options);
  calls(reconciler);
  add_person("ana");
  entered.wait();
  db.trim(remove_person("bo"), {.force = true});
  released.count_down();
  calls(reconciler);
  EXPECT_EQ(world, Names{"ana"});
  EXPECT_TRUE(reconciled(reconciler, 3));
}

TEST_F(Converging, APeriodicResyncMendsDriftAndPrunes) {
  list_the_world();
  options.resync = 10min;
  add_person("ana");
  const Reconciler reconciler(db, options);
  calls(reconciler);
  world = {"stray"};
  EXPECT_EQ(calls(reconciler, 9min), Lines{});
  EXPECT_EQ(calls(reconciler, 1min), (Lines{"ana", "stray"}));
  EXPECT_EQ(world, Names{"ana"});
}

TEST_F(Converging, AListingThatFailsIsRetriedEvenAfterARestart) {
  list_the_world();
  listing_fails = true;
  world = {"stray"};
  add_person("ana");
  EXPECT_EQ(calls_of_one_run(), Lines{"ana"});
  EXPECT_EQ(status("mirror").failures.at(0).reason, "cannot list what exists: no route");
  listing_fails = false;
  const Reconciler reconciler(db, options);
  EXPECT_FALSE(reconciled(reconciler, 1));
  calls(reconciler, 1s);
  EXPECT_EQ(world, Names{"ana"});
  EXPECT_TRUE(reconciled(reconciler, 1));
}

}  // namespace
}  // namespace wakedb::testing
