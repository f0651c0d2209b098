// The fence that keeps an old primary out.

#include <wakedb/relay_wait.h>
#include <wakedb/replica.h>

#include <future>
#include <mutex>
#include <vector>

#include "nats/failover_fixture.h"
#include "nats/relay.h"
#include "os/platform.h"
#include "support/hooked_files.h"
#include "support/manual_clock.h"

namespace wakedb::testing {
namespace {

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

TEST_F(Failover, ARecordThatTheClaimCutsShortIsNoPartOfTheHistory) {
  add_large_record();
  {
    const Database old = Database::open(database, {.read_only = true});
    const nats::Connection connection(records());
    std::optional<nats::RecordState> state;
    nats::RecordSender sender(old, connection, connection.stream_info().value(), state);
    ASSERT_TRUE(sender.send_more(4, 3));
    promote_replica();
    EXPECT_THROW(sender.send_more(4, 3), nats::Outage);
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

TEST_F(Failover, ANewNameDoesNotLetTheOldPrimaryIn) {
  add_tasks(1);
  promote_replica();
  EXPECT_TRUE(failed_with(try_relay({"--replicate", "--consumer", "new"}), 4, {"promoted"}));
  EXPECT_TRUE(failed_with(try_write(), 1, {"a replica"}));
}

TEST_F(Failover, AClaimThatHasLeftTheStreamStillStopsTheOldPrimary) {
  add_tasks(1);
  promote_replica();
  manage_records("PURGE");
  EXPECT_TRUE(failed_with(try_relay({"--replicate"}), 4, {"may have been a promotion"}));
  EXPECT_TRUE(failed_with(try_write(), 1, {"a replica"}));
  swap_roles();
  add_tasks(1);
  relay_all({"--replicate"});
  EXPECT_EQ(published_events(), events_after(0));
}

TEST_F(Failover, ItsOwnMessagesThatLeftTheStreamUnnotedDoNotStopAPrimary) {
  // The second round is that of a primary whose relay has noted nothing since its promotion.
  for (int round = 0; round < 2; ++round) {
    follow_all();
    add_tasks(1);
    send_one_message_of_records();
    manage_records("PURGE");
    add_tasks(1);
    relay_all({"--replicate"});
    follow_all();
    EXPECT_EQ(digest_of(replica), digest_of(database));
    EXPECT_EQ(published_events(), events_after(0));
    promote_replica();
    database = std::exchange(replica, directory / ("copy" + std::to_string(round)));
    output({"backup", replica});
  }
}

TEST_F(Failover, ARelayNotesItsPlaceBeforeItHasSentAsManyMessagesAsAPromotion) {
  manage_records("UPDATE", R"({"name":"S-records","subjects":["wakedb-records.wakedb.S.>"],)"
                           R"("max_msg_size":1024})");
  output({"apply", "-"},
         transaction(put_task(100, R"(,"token":")" + std::string(60'000, 'x') + "\"")));
  const nats::Connection connection(records());
  const auto last = [&] { return connection.stream_info().value().last; };
  // Time never calls for a note, since this clock stands still.
  ManualClock clock;
  HookedFiles files;
  std::mutex mutex;
  std::vector<nats::Sequence> noted_at{last()};
  files.on_write = [&](const HookedFiles::Call& call) {
    if (call.path.ends_with(".log")) {
      const std::scoped_lock lock(mutex);
      noted_at.push_back(last());
    }
    call.proceed();
  };
  nats::relay(Database::open(database, {.clock = detail::platform_with(files, &clock)}),
              {.address = address(), .name = "relay-S", .replicate = true, .to = 4});
  EXPECT_GT(noted_at.back(), 100U);
  for (std::size_t at = 1; at < noted_at.size(); ++at)
    EXPECT_LT(noted_at[at] - noted_at[at - 1], nats::padding_messages);
}

TEST_F(Failover, APrimaryThatSteppedDownInDoubtCanBePromotedAndLeavesNoGap) {
  follow_all();
  add_tasks(1);
  send_one_message_of_records();
  for (nats::Sequence count = 0; count < nats::padding_messages; ++count)
    request(records().prefix + ".stranger");
  manage_records("PURGE");
  manage("PURGE");
  EXPECT_TRUE(failed_with(try_relay({"--replicate"}), 4, {"refuses writes", "promote --force"}));
  swap_roles();
  promote_replica({"--force"});
  swap_roles();
  add_tasks(1);
  relay_all({"--replicate"});
  follow_all();
  EXPECT_EQ(digest_of(replica), digest_of(database));
  EXPECT_EQ(published_events(), events_after(3));
}

TEST_F(Failover, ACommitIsNotReportedWhileTheStreamHasOnlyItsEvents) {
  manage_records("PURGE");
  output({"consumers", "--drop", "relay-S"});
  add_tasks(1);
  relay_all();
  manage_records("UPDATE", R"({"name":"S-records","subjects":["wakedb-records.wakedb.S.>"],)"
                           R"("max_bytes":1,"discard":"new"})");
  EXPECT_TRUE(
      failed_with(try_relay({"--replicate", "--after", "3", "--timeout", "0"}), 1, {"refused"}));
  const Database primary = Database::open(database);
  EXPECT_TRUE(wait_for_relay(primary, "relay-S", 3, Wait::none()));
  EXPECT_FALSE(wait_for_relay(primary, "relay-S", 4, Wait::none()));
}

TEST_F(Failover, APrimaryDoesNotJoinALaterEpochByHavingItsRecords) {
  const std::string first = replica;
  promote_replica();
  replica = directory / "second";
  follow_all();
  promote_replica({"--force"});
  swap_roles();
  add_tasks(1);
  relay_all({"--replicate"});
  // As its follower would have, had the first promotion stalled just before its end.
  const Transaction later = Database::open(database).read_log(3).next().value();
  append_record(Database::open(first), later.record()).wait();
  database = first;
  EXPECT_TRUE(failed_with(try_relay({"--replicate"}), 4, {"epoch 36", "refuses writes"}));
}

}  // namespace
}  // namespace wakedb::testing
