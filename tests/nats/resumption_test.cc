// Where a relay goes on, after whatever has happened to it or to its stream.

#include <wakedb/replica.h>

#include <filesystem>

#include "nats/relay_fixture.h"

namespace wakedb::testing {
namespace {

TEST_F(Relay, ResumesFromEveryMessageOfPiecesAndTransactions) {
  output({"apply", "-"}, transaction(put_task(101) + "," + put_task(102)));
  add_project();
  add_large_task(12000);
  create_stream(R"("max_msg_size":1536)");
  relay_all();
  const Words whole = ids();
  ASSERT_GT(whole.size(), 10U);
  for (std::size_t sent = 1; sent <= whole.size(); ++sent) {
    manage("DELETE");
    output({"consumers", "--drop", "relay-S"});
    create_stream(R"("max_msg_size":1536)");
    ByHand killed(database, address(), 1024);
    killed.send(static_cast<int>(sent));
    killed.settle();
    relay_all();
    EXPECT_EQ(ids(), whole) << "after " << sent;
  }
  EXPECT_EQ(published_events(), events_after(0));
}

TEST_F(Relay, EventBeginsAgainIfAMigrationHidesPartOfItMidway) {
  output({"apply", "-"}, transaction(put_task(1, R"(,"slug":")" + std::string(3000, 'x') + "\"")));
  add_large_task(3000);
  create_stream(R"("max_msg_size":1536)");
  ByHand killed(database, address(), 1024);
  killed.send(5);
  killed.settle();
  std::string schema = read_file(data_path("cli/tasks.fbs"));
  schema.erase(schema.find("; by_tag=tags"), 13);
  schema.insert(schema.find("[string]") + 8, " (secret)");
  output({"migrate", "--schema", "-"}, schema);
  relay_all();
  const Words published = published_events();
  ASSERT_EQ(published.size(), 3U);
  EXPECT_EQ(published[1].size(), 1024U);
  EXPECT_EQ((Words{published[0], published[2]}), events_after(0));
}

TEST_F(Relay, RefusalInThePipelineKeepsAllLaterMessagesOut) {
  add_tasks(2);
  add_large_task(5000);
  add_tasks(20);
  create_stream(R"("max_msg_size":2048)");
  ByHand first(database, address(), 100'000);
  first.send(23);
  EXPECT_THROW(first.settle(), nats::Outage);
  EXPECT_EQ(first.progress.done.revision, 2U);
  EXPECT_EQ(messages().size(), 2U);
  relay_all();
  EXPECT_EQ(published_events(), events_after(0));
}

TEST_F(Relay, SendsAgainWhatTheServerAcknowledgedAndLost) {
  add_tasks(3);
  relay_all();
  server.stop();
  std::filesystem::copy(server.store(), directory / "old",
                        std::filesystem::copy_options::recursive);
  server.start();
  add_tasks(3);
  relay_all();
  server.kill();
  std::filesystem::remove_all(server.store());
  std::filesystem::rename(directory / "old", server.store());
  server.start();
  EXPECT_EQ(messages().size(), 3U);
  relay_all();
  EXPECT_EQ(published_events(), events_after(0));
}

TEST_F(Relay, SendsAgainAfterAPurgeWhatItHadNotStoredAsSent) {
  add_tasks(2);
  relay_all();
  output({"backup", directory / "behind"});
  add_tasks(3);
  relay_all();
  manage("PURGE");

  // As if it had been killed before it stored that it had sent the last three.
  database = directory / "behind";
  const Database original = Database::open(directory / "state");
  LogReader log = original.read_log(2);
  while (const auto next = log.next(Wait::none())) {
    append_record(Database::open(database), next->record()).wait();
  }
  add_tasks(2);
  EXPECT_TRUE(contains(try_relay().err, "what follows revision 2 may be sent twice"));
  EXPECT_EQ(published_events(), events_after(2));

  manage("PURGE");
  add_tasks(1);
  relay_all();
  EXPECT_EQ(published_events(), events_after(7));
}

TEST_F(Relay, AStrangersMessageThatWasPurgedIsNotTakenForItsOwn) {
  add_tasks(2);
  relay_all();
  request("wakedb.S.hello", "anyone there?");
  manage("PURGE");
  add_tasks(3);
  relay_all();
  EXPECT_EQ(published_events(), events_after(2));
}

TEST_F(Relay, SendsAgainIfAMessageThatIsGoneMayHaveDisplacedAnEvent) {
  for (const char* removal : {"MSG.DELETE", "PURGE"}) {
    const Revision start = revision();
    relay_all({"--after", "now"});
    add_tasks(4);
    ByHand killed(database, address(), 100'000, start);
    request("wakedb.S.hello", "anyone there?");
    killed.send(3);
    wait_until("the rest has arrived", [&] { return messages().size() == 3; });
    manage(removal, removal == std::string_view("PURGE") ? R"({"keep":2})" : R"({"seq":1})");
    // This run only stores that it must go back.
    EXPECT_EQ(run(relay({"--to", std::to_string(start)})).exit_code, 0);
    relay_all();
    const Words published = published_events();
    ASSERT_EQ(published.size(), 6U) << removal;
    EXPECT_EQ(Words(published.begin() + 2, published.end()), events_after(start));

    // The step back is no hole to a relay that comes later.
    output({"consumers", "--drop", "relay-S"});
    relay_all();
    EXPECT_EQ(published_events(), published);
    output({"consumers", "--drop", "relay-S"});
    manage("DELETE");
  }
}

TEST_F(Relay, StrangersInThePlaceOfItsMessagesDoNotPassForThem) {
  add_tasks(1);
  relay_all();
  manage("DELETE");
  create_stream(R"("storage":"file")");
  request("wakedb.S.hello", "anyone there?");
  EXPECT_TRUE(failed_with(try_relay(), 4, {"made anew"}));
}

TEST_F(Relay, RefusesAStreamThatWasDeletedOrMadeAnew) {
  add_tasks(2);
  relay_all();
  manage("DELETE");
  EXPECT_TRUE(failed_with(try_relay(), 4, {"deleted", "drop consumer 'relay-S'"}));
  create_stream(R"("storage":"file")");
  EXPECT_TRUE(failed_with(try_relay(), 4, {"made anew"}));
  output({"consumers", "--drop", "relay-S"});
  relay_all();
  EXPECT_EQ(published_events(), events_after(0));
}

TEST_F(Relay, RefusesAStreamOfAnotherDatabaseOrHistory) {
  add_tasks(2);
  output({"backup", directory / "fork"});
  add_tasks(1);
  relay_all();
  database = directory / "fork";
  EXPECT_TRUE(failed_with(try_relay(), 4, {"stream S", "another history"}));
  add_tasks(3);
  EXPECT_TRUE(failed_with(try_relay(), 4, {"stream S", "another history"}));
  database = directory / "other";
  output({"init", "--schema", data_path("cli/tasks.fbs")});
  add_tasks(5);
  EXPECT_TRUE(failed_with(try_relay(), 4, {"stream S", "another history"}));
  EXPECT_EQ(output({"consumers"}), "");
  EXPECT_EQ(messages().size(), 3U);
}

TEST_F(Relay, HoldsBackWhatItHasNotSentAndReportsAForcedTrim) {
  add_tasks(1);
  add_project();
  add_project();
  relay_all();
  output({"trim", "--through", "now"});
  add_tasks(2);
  EXPECT_TRUE(failed_with(attempt({"trim", "--through", "now"}), 1, {"relay-S"}));
  relay_all();
  EXPECT_EQ(messages().size(), 3U);

  add_tasks(2);
  output({"trim", "--through", "6", "--force"});
  EXPECT_TRUE(failed_with(try_relay(), 4, {"trimmed", "floor is 6"}));
  output({"consumers", "--drop", "relay-S"});
  EXPECT_TRUE(failed_with(try_relay(), 4, {"trimmed", "purge the stream"}));
  manage("PURGE");
  relay_all();
  EXPECT_EQ(published_events(), events_after(6));
}

TEST_F(Relay, PassesOverAStrangersMessageThatDisplacedNothing) {
  add_tasks(2);
  relay_all();
  request("wakedb.S.hello", "anyone there?");
  add_tasks(2);
  relay_all();
  output({"consumers", "--drop", "relay-S"});
  add_tasks(1);
  relay_all();
  EXPECT_EQ(published_events(), events_after(0));
}

TEST_F(Relay, ReportsAnEventThatAStrangersMessageDisplaced) {
  add_tasks(5);
  create_stream(R"("storage":"file")");
  ByHand first(database, address(), 100'000);
  first.send(1);
  first.settle();
  request("wakedb.S.hello", "anyone there?");
  first.send(3);
  EXPECT_THROW(first.settle(), nats::Outage);
  wait_until("the rest has arrived", [&] { return messages().size() == 4; });
  EXPECT_TRUE(failed_with(try_relay(), 4, {"another publisher", "before message 3"}));
}

}  // namespace
}  // namespace wakedb::testing
