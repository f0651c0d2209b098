#include "nats/promotion.h"

#include <wakedb/replica.h>

#include <atomic>
#include <csignal>

#include "nats/failover_fixture.h"
#include "nats/record_sender.h"
#include "os/platform.h"
#include "support/hooked_files.h"

namespace wakedb::testing {
namespace {

TEST_F(Failover, PromotionDrainsTheStreamAndOpenHandlesCanThenWrite) {
  const Database open = Database::open(replica);
  EXPECT_EQ(run(promote()).out, "{\"revision\":3,\"epoch\":3}\n");
  const auto erase_task = [](WriteTxn& txn) { txn.erase("tasks", {"web", 1}); };
  open.write({.type = open.read_log(0).next().value().type()}, erase_task);
  EXPECT_TRUE(failed_with(run(promote()), 1, {"not a replica"}));
  swap_roles();
  expect_one_history();
}

TEST_F(Failover, AFollowerEndsAtThePromotionAndCannotUndoIt) {
  Process follower(follow());
  await_replica();
  promote_replica();
  EXPECT_EQ(follower.wait().exit_code, 0);
  EXPECT_TRUE(failed_with(try_follow(), 1, {"was promoted", "rejoin"}));
  swap_roles();
  EXPECT_EQ(try_write().exit_code, 0);
}

TEST_F(Failover, OfTwoThatRaceOneWins) {
  Process first(promote());
  const std::string one = std::exchange(replica, directory / "second");
  first.signal(SIGSTOP);
  follow_all();
  Process second(promote());
  first.signal(SIGCONT);
  const Finished results[] = {first.wait(), second.wait()};
  const bool first_won = results[0].exit_code == 0;
  EXPECT_EQ(results[first_won ? 0 : 1].exit_code, 0);
  EXPECT_TRUE(contains(results[first_won ? 1 : 0].err, "another promotion"));
  EXPECT_EQ(is_replica(Database::open(one)), !first_won);
  EXPECT_EQ(is_replica(Database::open(replica)), first_won);

  // By force the loser takes over, and the winner is then an old primary.
  database = first_won ? one : std::exchange(replica, one);
  promote_replica({"--force"});
  EXPECT_TRUE(failed_with(try_relay({"--replicate"}), 4, {"promoted", "refuses writes"}));
}

TEST_F(Failover, AReplicaThatCannotCatchUpLeavesThePrimaryAlone) {
  manage_records("PURGE");
  EXPECT_TRUE(failed_with(run(promote()), 1, {"is empty", "--force"}));
  add_tasks(1);
  relay_all({"--replicate"});
  EXPECT_TRUE(failed_with(run(promote()), 4, {"gap"}));
  add_tasks(1);
  relay_all({"--replicate"});
}

TEST_F(Failover, TheEpochHoldsForARelayOfAnyName) {
  relay_all({"--replicate", "--consumer", "from-the-backup"});
  replica = directory / "copy";
  output({"backup", replica});
  follow_all();
  promote_replica();
  swap_roles();
  relay_all({"--replicate", "--consumer", "new"});
  output({"consumers", "--drop", "relay-S"});
  output({"consumers", "--drop", "new"});
  relay_all({"--replicate", "--consumer", "from-the-backup"});
  add_tasks(1);
  expect_one_history();
}

TEST_F(Failover, ANewPrimaryThatHasTrimmedTheLastEventGoesOnAtItsFloor) {
  add_tasks(1);
  add_project();
  relay_all({"--replicate"});
  add_project();
  relay_all({"--replicate"});
  follow_all();
  Words expected = events_after(0);
  promote_trimmed_replica();
  add_tasks(1);
  relay_all({"--replicate"});
  expected.push_back(events_after(6).at(0));
  EXPECT_EQ(published_events(), expected);
}

TEST_F(Failover, ANewPrimaryThatHasTrimmedAnUnsentEventDoesNotSkipIt) {
  add_tasks(1);
  add_project();
  send_one_message_of_records();
  follow_all();
  promote_trimmed_replica();
  EXPECT_TRUE(failed_with(try_relay({"--replicate"}), 4, {"trimmed"}));
}

TEST_F(Failover, WithNoEventInTheStreamANewPrimarySendsOnlyThoseThatMayBeOwed) {
  add_tasks(1);
  send_one_message_of_records();
  manage("PURGE");
  promote_replica();
  swap_roles();
  add_tasks(1);
  // An option that was left in a service's command line must not make it skip them.
  relay_all({"--replicate", "--after", "now"});
  EXPECT_EQ(published_events(), events_after(3));
}

TEST_F(Failover, WithNoEventInTheStreamANewPrimaryRepeatsNoneThatIsKnownToBeSent) {
  add_project();
  relay_all({"--replicate"});
  manage("PURGE");
  promote_replica();
  swap_roles();
  add_tasks(1);
  relay_all({"--replicate", "--consumer", "new"});
  EXPECT_EQ(published_events(), events_after(4));
}

TEST_F(Failover, WithNoEventInTheStreamANewPrimaryDoesNotSkipOneThatItHasTrimmed) {
  add_tasks(1);
  send_one_message_of_records();
  manage("PURGE");
  follow_all();
  promote_trimmed_replica();
  add_tasks(1);
  EXPECT_TRUE(failed_with(try_relay({"--replicate"}), 4, {"trimmed", "--after"}));
  manage_records("PURGE");
  EXPECT_TRUE(failed_with(try_relay({"--replicate"}), 4, {"trimmed", "--after"}));
  relay_all({"--replicate", "--after", "4"});
  EXPECT_EQ(published_events(), events_after(4));
}

TEST_F(Failover, APromotionFailsIfItsClaimLeavesTheStreamBeforeItIsPadded) {
  follow_all();
  add_tasks(1);
  HookedFiles files;
  std::atomic<bool> purged = false;
  files.on_write = [&](const HookedFiles::Call& call) {
    if (call.path.ends_with(".log") && !purged && has_just_been_claimed() &&
        !purged.exchange(true)) {
      manage_records("PURGE");
      relay_all({"--replicate"});
    }
    call.proceed();
  };
  EXPECT_THROW(nats::promote(replica, {.address = address(),
                                       .name = "relay-S",
                                       .database = {.clock = detail::platform_with(files)}}),
               Error);
  EXPECT_TRUE(purged);
  EXPECT_TRUE(is_replica(Database::open(replica)));
  add_tasks(1);
  relay_all({"--replicate"});
  follow_all();
  EXPECT_EQ(digest_of(replica), digest_of(database));
}

TEST_F(Failover, AStreamWithNoRoomForAPromotionIsRefusedBeforeTheClaim) {
  manage_records("UPDATE", R"({"name":"S-records","subjects":["wakedb-records.wakedb.S.>"],)"
                           R"("max_msgs":32})");
  EXPECT_TRUE(failed_with(run(promote()), 1, {"max_msgs", "32"}));
  EXPECT_FALSE(has_just_been_claimed());
}

TEST_F(Failover, AnotherHistoryIsRefusedThoughTheStreamEndsInAPiece) {
  add_large_record();
  send_one_message_of_records();
  const std::string primary = std::exchange(database, directory / "other");
  output({"init", "--schema", data_path("cli/tasks.fbs")});
  add_tasks(3);
  make_replica(database);
  replica = std::exchange(database, primary);
  EXPECT_TRUE(failed_with(run(promote()), 4, {"revision 3", "another history"}));
  manage_records("PURGE", R"({"keep":1})");
  EXPECT_TRUE(failed_with(run(promote()), 1, {"no whole record", "--force"}));
  relay_all({"--replicate"});
}

TEST_F(Failover, APromotionThatStallsAfterItsClaimYieldsToALaterOne) {
  follow_all();
  const std::string stalled = std::exchange(replica, directory / "second");
  follow_all();
  HookedFiles files;
  std::atomic<bool> overtaken = false;
  files.on_write = [&](const HookedFiles::Call& call) {
    if (has_just_been_claimed() && call.path.ends_with(".log") && !overtaken.exchange(true))
      promote_replica({"--force"});
    call.proceed();
  };
  EXPECT_THROW(nats::promote(stalled, {.address = address(),
                                       .name = "relay-S",
                                       .database = {.clock = detail::platform_with(files)}}),
               Error);
  EXPECT_TRUE(overtaken);
  EXPECT_TRUE(is_replica(Database::open(stalled)));
  EXPECT_EQ(run(wakedb_with({"consumers", stalled})).out, "");
}

}  // namespace
}  // namespace wakedb::testing
