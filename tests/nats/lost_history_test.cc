// Relays and replicas of a database whose history expires or is erased.

#include <wakedb/forget.h>

#include <csignal>
#include <filesystem>
#include <stdexcept>

#include "nats/nats_fixture.h"
#include "support/eventually.h"
#include "support/stored_bytes.h"

namespace wakedb::testing {
namespace {

class LostHistory : public NatsTest {
 protected:
  /// In two revisions.
  void add_and_delete_ana() const {
    output({"apply", "-"}, transaction(put_task(100, R"(,"owner":"ana@example.org")")) +
                               transaction(R"({"delete":"tasks","key":["web",100]})"));
  }

  Finished forget_ana(const Words& more = {}) const {
    Words words{"forget", "tasks", "web", "100", "--actor", "dpo", "--reason", "asked"};
    words.insert(words.end(), more.begin(), more.end());
    return attempt(words);
  }

  std::string in_replica(const std::string& name) const {
    const Finished result = run(wakedb_with({name, replica}));
    EXPECT_EQ(result.exit_code, 0) << result.err;
    return result.out;
  }
};

TEST_F(LostHistory, AReplicaRepeatsAnErasure) {
  Process follower(follow());
  const Process relaying(relay({"--replicate"}));
  add_tasks(1);
  add_and_delete_ana();
  await_relay();
  await_replica();
  ASSERT_TRUE(is_stored_anywhere(replica, "ana@"));

  EXPECT_EQ(forget_ana().exit_code, 0);
  add_tasks(1);
  await_replica();
  follower.signal(SIGTERM);
  EXPECT_EQ(follower.wait().exit_code, 0);
  EXPECT_FALSE(is_stored_anywhere(replica, "ana@"));
  EXPECT_TRUE(contains(in_replica("log"), R"("forgot":1)"));
  EXPECT_EQ(in_replica("log"), output({"log"}));
  EXPECT_EQ(digest_of(replica), digest_of(database));
  in_replica("verify");

  // The stream still has the records as they were sent, so a new replica can go through them all.
  replica = directory / "second";
  follow_all();
  EXPECT_EQ(in_replica("log"), output({"log"}));
  EXPECT_FALSE(is_stored_anywhere(replica, "ana@"));
}

TEST_F(LostHistory, AFollowerCompletesAnErasureThatWasInterrupted) {
  add_and_delete_ana();
  relay_all({"--replicate"});
  const auto give_up = [](double) { throw std::runtime_error("interrupted"); };
  EXPECT_THROW(forget(Database::open(database), "tasks", {{"web", 100}}, {.progress = give_up}),
               std::runtime_error);
  relay_all({"--replicate"});
  std::filesystem::copy(database, replica, std::filesystem::copy_options::recursive);
  ASSERT_TRUE(is_stored_anywhere(replica, "ana@"));
  follow_all();
  EXPECT_FALSE(is_stored_anywhere(replica, "ana@"));
}

TEST_F(LostHistory, ARelayStopsAtARecordThatAForcedErasureChanged) {
  add_tasks(1);
  relay_all({"--replicate"});
  add_and_delete_ana();
  EXPECT_TRUE(failed_with(forget_ana(), 1, {"relay-S"}));
  EXPECT_EQ(forget_ana({"--force"}).exit_code, 0);
  const std::size_t sent = messages().size();
  EXPECT_TRUE(failed_with(try_relay({"--replicate"}), 4,
                          {"revision 2 were erased", "--after now", "backup"}));
  EXPECT_EQ(messages().size(), sent);

  // This is what the message says to do.
  manage("PURGE");
  manage_records("PURGE");
  output({"consumers", "--drop", "relay-S"});
  relay_all({"--replicate", "--after", "now"});
  output({"backup", replica});
  add_tasks(1);
  relay_all({"--replicate"});
  follow_all();
  EXPECT_EQ(digest_of(replica), digest_of(database));
}

TEST_F(LostHistory, ALiveRowsErasedPastStopsRecordsButNotEvents) {
  output({"apply", "-"},
         transaction(put_task(100, R"(,"owner":"ana@example.org")")) + transaction(put_task(100)));
  EXPECT_EQ(forget_ana().exit_code, 0);
  EXPECT_TRUE(failed_with(try_relay({"--replicate", "--after", "1"}), 4, {"revision 2"}));
  EXPECT_EQ(output({"consumers"}), "");
  relay_all();
  const Words events = published_events();
  EXPECT_EQ(events, events_after(0));
  ASSERT_EQ(events.size(), 1U);
  EXPECT_TRUE(contains(events[0], R"("Erased":true)"));
}

TEST_F(LostHistory, AFirstRelayThatWouldMeetAnErasureLeavesNothingInTheWayOfItsAdvice) {
  add_tasks(1);
  add_and_delete_ana();
  EXPECT_EQ(forget_ana().exit_code, 0);
  EXPECT_TRUE(
      failed_with(try_relay({"--replicate"}), 4, {"cannot begin", "were erased", "--after now"}));
  EXPECT_EQ(output({"consumers"}), "");
  EXPECT_EQ(messages().size() + messages_in(records()).size(), 0U);

  // The same goes for a relay of events that begins to replicate.
  relay_all();
  EXPECT_TRUE(failed_with(try_relay({"--replicate", "--after", "0"}), 4,
                          {"cannot begin", "were erased", "--after now"}));
  relay_all({"--replicate", "--after", "now"});
  output({"backup", replica});
  follow_all();
}

TEST_F(LostHistory, AReplicaExpiresItsOwnShortHistory) {
  add_beats_table();
  relay_all({"--replicate"});
  output({"apply", "-"}, transaction(put_beat(1, "first-beat") + "," + put_task(++tasks)) +
                             transaction(put_beat(1, "a")) + transaction(put_beat(1, "b")));
  relay_all({"--replicate"});
  Process follower(follow());
  await_replica();
  ASSERT_TRUE(eventually(
      [&] { return Database::open(replica, {.read_only = true}).snapshot().floor("beats") == 4; }));
  EXPECT_FALSE(contains(in_replica("log"), "first-beat"));
  follower.signal(SIGTERM);
  EXPECT_EQ(follower.wait().exit_code, 0);

  // Both go on from the end of what has expired.
  in_replica("pack");
  expire_beats_through(4);
  output({"apply", "-"}, transaction(put_beat(1, "c") + "," + put_task(++tasks)));
  relay_all({"--replicate"});
  follow_all();
  EXPECT_EQ(digest_of(replica), digest_of(database));
  in_replica("verify");
}

TEST_F(LostHistory, ARelayOfEventsPassesOverExpiredChangesThatMadeNone) {
  output({"migrate", "--schema", "-"}, read_file(data_path("cli/tasks.fbs")) + R"(
      table Beat (stored: "beats", primary_key: "id", history: "1s") { id: int; note: string; })");
  output({"apply", "-"}, transaction(put_beat(1, "a") + "," + put_task(++tasks)) +
                             transaction(put_beat(1, "b")) + transaction(put_beat(1, "c")));
  add_tasks(1);
  expire_beats_through(4);
  // Revision 3 lies inside a run that has expired.
  EXPECT_EQ(run(relay({"--to", "3"})).exit_code, 0);
  EXPECT_EQ(published_events().size(), 1U);
  relay_all();
  EXPECT_EQ(published_events().size(), 2U);
  EXPECT_EQ(published_events(), events_after(0));
}

TEST_F(LostHistory, ANewRelayThatWouldMissExpiredChangesSendsAndStoresNothing) {
  add_beats_table();
  add_tasks(1);
  output({"apply", "-"}, transaction(put_beat(1, "a")) + transaction(put_beat(1, "b")));
  expire_beats_through(4);
  EXPECT_TRUE(failed_with(try_relay({"--replicate"}), 4, {"cannot begin", "expired", "backup"}));
  EXPECT_TRUE(failed_with(try_relay(), 4, {"cannot begin", "beats", "--after now"}));
  EXPECT_EQ(messages().size(), 0U);
  EXPECT_EQ(output({"consumers"}), "");

  relay_all({"--replicate", "--after", "now"});
  output({"backup", replica});
  add_tasks(1);
  relay_all({"--replicate"});
  follow_all();
  EXPECT_EQ(digest_of(replica), digest_of(database));
}

}  // namespace
}  // namespace wakedb::testing
