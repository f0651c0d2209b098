#include <wakedb/relay_wait.h>
#include <wakedb/replica.h>

#include <csignal>
#include <future>
#include <utility>

#include "nats/nats_fixture.h"
#include "nats/record_sender.h"

namespace wakedb::testing {
namespace {

class Failover : public NatsTest {
 protected:
  /// The replica has two revisions, and the stream a third.
  Failover() {
    add_tasks(2);
    relay_all({"--replicate"});
    follow_all();
    add_tasks(1);
    relay_all({"--replicate"});
  }

  void promote_replica(const Words& more = {}) const {
    const Finished result = run(promote(more));
    EXPECT_EQ(result.exit_code, 0) << result.err;
  }
  void swap_roles() { std::swap(database, replica); }
  Finished try_write() { return attempt({"apply", "-"}, transaction(put_task(++tasks))); }

  /// A follower that starts from nothing finds one history, and the events are those of it.
  void expect_one_history() {
    relay_all({"--replicate"});
    const std::string other = std::exchange(replica, directory / "witness");
    follow_all();
    EXPECT_EQ(digest_of(replica), digest_of(database));
    EXPECT_EQ(published_events(), events_after(0));
    replica = other;
  }

  std::string saved = directory / "saved";
};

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

TEST_F(Failover, AnOldPrimaryThatStillRunsIsFencedAndItsWaitersAreTold) {
  Process relaying(relay({"--replicate"}));
  const Database old = Database::open(database);
  add_tasks(1);
  EXPECT_TRUE(wait_for_relay(old, "relay-S", 4, Process::patience));
  EXPECT_FALSE(wait_for_relay(old, "relay-S", 5, Wait::none()));
  auto waiter = std::async(std::launch::async,
                           [&] { return wait_for_relay(old, "relay-S", 5, Process::patience); });
  promote_replica();
  EXPECT_EQ(revision_of(replica), 4U);
  EXPECT_EQ(relaying.wait().exit_code, 4);
  EXPECT_THROW(waiter.get(), Error);
  const auto erase_task = [](WriteTxn& txn) { txn.erase("tasks", {"web", 1}); };
  const Transaction sample = old.read_log(0).next().value();
  EXPECT_THROW(old.write({.type = sample.type()}, erase_task), Error);
  EXPECT_TRUE(failed_with(try_write(), 1, {"a replica"}));
}

TEST_F(Failover, AnOldPrimaryRejoinsAndItsOwnCommitsAreSaved) {
  add_tasks(2);
  const std::string own = output({"log", "--after", "3"});
  EXPECT_TRUE(failed_with(run(rejoin(saved)), 1, {"no promotion"}));
  promote_replica();
  EXPECT_TRUE(failed_with(try_relay({"--replicate"}), 4, {"epoch 3", "rejoin"}));
  swap_roles();
  add_tasks(4);
  expect_one_history();

  swap_roles();
  {
    const Database reader = Database::open(database, {.read_only = true});
    EXPECT_TRUE(failed_with(run(rejoin(saved)), 1, {"close every program"}));
  }
  EXPECT_TRUE(failed_with(run(rejoin(replica)), 1, {"exists already"}));
  EXPECT_EQ(run(rejoin(saved)).out, "{\"revision\":3,\"saved\":2}\n");
  EXPECT_EQ(run(wakedb_with({"log", saved, "--after", "3"})).out, own);
  EXPECT_EQ(run(rejoin(saved)).out, "{\"revision\":3,\"saved\":0}\n");
  EXPECT_EQ(output({"consumers"}), "");
  swap_roles();
  follow_all();
  EXPECT_EQ(digest_of(replica), digest_of(database));
}

TEST_F(Failover, ARecordThatTheClaimCutsShortIsNoPartOfTheHistory) {
  output({"apply", "-"},
         transaction(put_task(100, R"(,"token":")" + std::string(1'200'000, 'x') + "\"")));
  {
    const Database old = Database::open(database, {.read_only = true});
    const nats::Connection connection(records());
    std::optional<nats::RecordState> state;
    nats::RecordSender sender(old, connection, connection.stream_info().value(), state);
    ASSERT_TRUE(sender.send_more(4));
    promote_replica();
    EXPECT_THROW(sender.send_more(4), nats::Outage);
  }
  swap_roles();
  add_tasks(1);
  expect_one_history();
  swap_roles();
  EXPECT_EQ(run(rejoin(saved)).out, "{\"revision\":3,\"saved\":1}\n");
  swap_roles();
  // The second run reads revision 4 again, and so meets the piece.
  follow_all();
  follow_all();
  EXPECT_EQ(digest_of(replica), digest_of(database));
}

TEST_F(Failover, NeitherAPurgeNorANewNameLetsTheOldPrimaryIn) {
  add_tasks(1);
  promote_replica();
  EXPECT_TRUE(failed_with(try_relay({"--replicate", "--consumer", "new"}), 4, {"promoted"}));
  manage_records("PURGE");
  EXPECT_TRUE(failed_with(try_relay({"--replicate"}), 4, {"may have been a promotion"}));
  swap_roles();
  add_tasks(1);
  relay_all({"--replicate"});
  EXPECT_EQ(published_events(), events_after(0));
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

}  // namespace
}  // namespace wakedb::testing
