#include "nats/relay.h"

#include <fmt/format.h>
#include <wakedb/admin.h>
#include <wakedb/replica.h>

#include <csignal>
#include <filesystem>
#include <thread>

#include "nats/nats_fixture.h"
#include "nats/pipeline.h"
#include "nats/stream_settings.h"
#include "nats/subjects.h"
#include "support/eventually.h"
#include "support/hooked_files.h"

namespace wakedb::testing {
namespace {

class Relay : public NatsTest {
 protected:
  /// A relay's first steps, taken by hand. Nothing of them is stored in the database.
  struct ByHand {
    ByHand(const std::string& path, const nats::Address& address, std::size_t piece_bytes,
           Revision after = 0)
        : database(Database::open(path, {.read_only = true})),
          connection(address),
          progress{.done = database.read_log(after).position()},
          source(database, address.prefix, progress, piece_bytes) {}

    void send(int count) {
      for (int i = 0; i < count; ++i) {
        const nats::Outgoing* message = source.next();
        pipeline.send(*message, source.passed());
      }
    }
    void settle() {
      while (!pipeline.empty()) pipeline.take_acknowledgement(std::chrono::milliseconds(100));
    }

    Database database;
    nats::Connection connection;
    nats::RelayState progress;
    nats::MessageSource source;
    nats::Pipeline pipeline{connection, progress};
  };

  void add_large_task(std::size_t bytes) {
    const std::string slug = R"(,"tags":[")" + std::string(1000, 'x');
    std::string more = slug;
    for (int tag = 0; more.size() < bytes; ++tag) more += fmt::format(R"(","{:01000})", tag);
    output({"apply", "-"}, transaction(put_task(++tasks, more + "\"]")));
  }

  Words ids() const {
    Words all;
    for (const nats::Message& message : messages()) all.emplace_back(message.header("Wakedb-Id"));
    return all;
  }
};

std::string token(std::string_view value) {
  std::string subject;
  nats::append_token(subject, value);
  return subject;
}

TEST(Subjects, AnyValueBecomesOneTokenOfItsOwn) {
  EXPECT_EQ(token("web/7:a_B-9@x"), "web/7:a_B-9@x");
  EXPECT_EQ(token("a.b *>\t\r\n"), "a%2Eb%20%2A%3E%09%0D%0A");
  EXPECT_EQ(token(std::string("\0\xff", 2)), "%00%FF");
  EXPECT_EQ(token(""), "%");
  EXPECT_EQ(token("%"), "%25");
  EXPECT_EQ(token(std::string(512, 'a')), std::string(512, 'a'));
  EXPECT_EQ(token(std::string(513, 'a')).size(), 66U);
  EXPECT_EQ(token(std::string(171, '.')).size(), 66U);
  // A test vector of FIPS 180.
  EXPECT_EQ(token(std::string(1'000'000, 'a')),
            "%%cdc76e5c9914fb9281a1c7e284d73e67f1809a48a497200e046d39ccc7112cd0");
}

TEST_F(Relay, PublishesEachEventWithItsSubjectAndHeadersAndNoSecret) {
  add_tasks(1);
  add_project();
  output({"apply", "-"},
         transaction(R"({"put":"tasks","row":{"project":"a.b *>\r\nPUB x 0","id":1}},)"
                     R"({"put":"tasks","row":{"project":"","id":2}},)"
                     R"({"put":"tasks","row":{"project":")" +
                     std::string(370, ' ') + R"(","id":3}})"));
  relay_all();
  EXPECT_EQ(published_events(), events_after(0));
  const std::vector<nats::Message> all = messages();
  ASSERT_EQ(all.size(), 4U);
  EXPECT_EQ(all[0].subject(), "wakedb.S.event.Task.web.web/1");
  EXPECT_EQ(
      all[1].subject(),
      "wakedb.S.event.Task.a%2Eb%20%2A%3E%0D%0APUB%20x%200.a%2Eb%20%2A%3E%0D%0APUB%20x%200/1");
  EXPECT_EQ(all[2].subject(), "wakedb.S.event.Task.%./2");
  EXPECT_TRUE(all[3].subject().starts_with("wakedb.S.event.Task.%%"));
  EXPECT_FALSE(contains(all[0].data(), "s3cr3t"));
  EXPECT_EQ(all[2].header("Wakedb-Revision"), "3");
  EXPECT_EQ(all[2].header("Wakedb-Item"), "2/3");
  EXPECT_EQ(all[2].header("Wakedb-Piece"), "");
  EXPECT_EQ(all[2].header("Wakedb-Previous"), all[1].header("Wakedb-Id"));
  EXPECT_EQ(all[2].header("Wakedb-Id"),
            fmt::format("3-{:016x}-2-0", Database::open(database).snapshot().position().chain));
}

TEST_F(Relay, BeginsAfterAndEndsAtTheRevisionsGiven) {
  add_tasks(5);
  EXPECT_EQ(run(relay({"--after", "1", "--to", "3"})).out, "{\"revision\":3}\n");
  EXPECT_EQ(published_events().size(), 2U);
  relay_all({"--after", "now"});
  EXPECT_EQ(published_events(), events_after(1));
}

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

TEST_F(Relay, EventLargerThanTheServerTakesGoesInPieces) {
  add_large_task(2'500'000);
  add_tasks(1);
  relay_all();
  EXPECT_EQ(messages().size(), 6U);
  EXPECT_TRUE(published_events() == events_after(0));
}

TEST_F(Relay, PiecesStaySmallHoweverMuchTheServerTakes) {
  server.kill();
  server.start("max_payload: 8MB");
  add_large_task(1'200'000);
  relay_all();
  const std::vector<nats::Message> all = messages();
  ASSERT_EQ(all.size(), 3U);
  EXPECT_EQ(all[0].data().size(), 512U << 10U);
  EXPECT_TRUE(published_events() == events_after(0));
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

TEST_F(Relay, WaitsOutAFullStream) {
  add_tasks(10);
  create_stream(R"("max_msgs":4,"discard":"new")");
  const Finished full = try_relay({"--timeout", "0"});
  EXPECT_TRUE(failed_with(full, 1, {"refused", "maximum messages"}));
  Process running(relay({"--to", "now"}));
  manage("UPDATE", R"({"name":"S","subjects":["wakedb.S.>"],"discard":"new"})");
  EXPECT_EQ(running.wait().exit_code, 0);
  EXPECT_EQ(published_events(), events_after(0));
}

TEST_F(Relay, WaitsOutAServerThatIsDownAndStopsAtASignal) {
  server.kill();
  add_tasks(3);
  EXPECT_TRUE(failed_with(try_relay({"--timeout", "0"}), 1, {"gave up", "cannot connect"}));
  EXPECT_EQ(output({"consumers"}), "");
  Process running(relay());
  server.start();
  await_relay();
  server.kill();
  add_tasks(3);
  server.start();
  await_relay();
  running.signal(SIGTERM);
  const Finished result = running.wait();
  EXPECT_EQ(result.exit_code, 0) << result.err;
  EXPECT_EQ(result.out, "{\"revision\":6}\n");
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

TEST_F(Relay, RefusesASettingThatWouldLoseEventsByItsName) {
  add_tasks(1);
  for (const auto& [name, members] :
       {std::pair{"retention", R"("retention":"interest")"},
        {"no_ack", R"("no_ack":true)"},
        {"discard_new_per_subject",
         R"("discard":"new","max_msgs_per_subject":1,"discard_new_per_subject":true)"}}) {
    create_stream(members);
    EXPECT_TRUE(failed_with(try_relay(), 1, {name}));
    manage("DELETE");
  }
  EXPECT_EQ(output({"consumers"}), "");
}

TEST(StreamSettings, ThoseOfNewerServersAreRefusedOnlyWhenTheyAreOn) {
  const auto check = [](const std::string& members) {
    nats::check_settings("S", R"({"config":{)" + members + "}}", nats::Content::events);
  };
  EXPECT_NO_THROW(check(R"("subject_delete_marker_ttl":0,"sources":[],"mirror":null)"));
  EXPECT_THROW(check(R"("subject_delete_marker_ttl":1000000000)"), Error);
  EXPECT_THROW(check(R"("subject_transform":{"src":">","dest":"a.>"})"), Error);
  EXPECT_THROW(check(R"("sources":[{"name":"T"}])"), Error);
  EXPECT_THROW(nats::check_settings("S", R"({"error":{}})", nats::Content::events), nats::Outage);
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

TEST_F(Relay, SecondInstanceStandsByAndTakesOver) {
  Process first(relay());
  add_tasks(2);
  await_relay();
  Process second(relay());
  add_tasks(2);
  first.signal(SIGKILL);
  add_tasks(2);
  await_relay();
  EXPECT_EQ(published_events(), events_after(0));
}

TEST_F(Relay, TwoOfDifferentNamesAtOncePublishEachEventOnce) {
  create_stream(R"("storage":"file")");
  Process one(relay({"--consumer", "one", "--to", "3000"}));
  Process other(relay({"--consumer", "other", "--to", "3000"}));
  for (int round = 0; round < 10; ++round) add_tasks(300);
  for (Process* process : {&one, &other}) {
    const Finished result = process->wait();
    EXPECT_EQ(result.exit_code, 0) << result.err;
  }
  EXPECT_TRUE(published_events() == events_after(0));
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

TEST_F(Relay, BufferedCommitIsSyncedBeforeItBecomesAMessage) {
  add_tasks(1);
  HookedFiles files;
  std::atomic<bool> failing = false;
  files.on_sync = [&](const HookedFiles::Call& call) {
    if (failing) throw Error(ErrorCode::io, "the disk failed");
    call.proceed();
  };
  const Database db =
      Database::open(database, {.durability = Durability::buffered, .file_system = &files});
  nats::MessageSource source(db, "p", {.done = db.snapshot().position()}, 4096);
  const auto erase_task = [](WriteTxn& txn) { txn.erase("tasks", {"web", 1}); };
  failing = true;
  db.write({.type = db.read_log(0).next().value().type()}, erase_task);
  EXPECT_THROW(source.next(), Error);
  failing = false;
}

TEST_F(Relay, GoesOnWhileItsPositionFindsNoRoomAndStoresItLater) {
  add_tasks(3);
  HookedFiles files;
  std::atomic<bool> full = true;
  std::atomic<int> writes = 0;
  files.on_write = [&](const HookedFiles::Call& call) {
    // Every other write is the one that wipes what the last may have left.
    if (full && call.path.ends_with(".log") && writes++ % 2 == 0)
      throw Error(ErrorCode::no_space, "the disk is full");
    call.proceed();
  };
  const Database db = Database::open(database, {.file_system = &files});
  Words reports;
  std::jthread running([&](const std::stop_token& stop) {
    const auto report = [&](std::string_view line) { reports.emplace_back(line); };
    EXPECT_NO_THROW(nats::relay(
        db, {.address = address(), .name = "relay", .supervision = {stop, {}, report}}));
  });
  // A second attempt comes only after the stream was made.
  ASSERT_TRUE(eventually([&] { return writes > 2 && published_events() == events_after(0); }));
  EXPECT_FALSE(db.snapshot().consumer_position("relay"));
  full = false;
  EXPECT_TRUE(db.wait_until(
      [](const Snapshot& now) { return now.consumer_position("relay") == now.position(); },
      std::chrono::minutes(2)));
  running = {};
  ASSERT_EQ(reports.size(), 2U);
  EXPECT_NE(reports[0].find("the disk is full"), std::string::npos);
}

TEST_F(Relay, BufferedOneThatStartsFirstLetsBufferedWritersIn) {
  add_tasks(1);
  const Process running(relay({"--buffered"}));
  await_relay();
  output({"apply", "-", "--buffered"}, transaction(put_task(2)));
  await_relay();
  EXPECT_EQ(published_events(), events_after(0));
}

TEST_F(Relay, RefusesSettingsThatDoNotFitTheStreamOrTheConsumer) {
  output({"events", "--consumer", "audit"});
  EXPECT_TRUE(failed_with(try_relay({"--consumer", "audit"}), 1, {"not a relay"}));
  EXPECT_TRUE(failed_with(try_relay({"--stream-replicas", "3"}), 1, {"cannot create"}));
  create_stream(R"("max_msg_size":600)");
  EXPECT_TRUE(failed_with(try_relay(), 1, {"600 bytes"}));
  manage("DELETE");
  request("$JS.API.STREAM.CREATE.S", R"({"name":"S","subjects":["wakedb.S.>","more"]})");
  EXPECT_TRUE(failed_with(try_relay(), 1, {"and no others"}));
  manage("DELETE");
  relay_all({"--replicate"});
  EXPECT_TRUE(failed_with(try_relay({"--consumer", "new"}), 1, {"holds records"}));
  EXPECT_TRUE(failed_with(try_relay({"--replicate", "--subject-prefix", "other"}), 1, {"other.>"}));
  EXPECT_TRUE(failed_with(try_relay(), 1, {"give --replicate"}));
}

// A command closes its database last, and that may have to hash changes that have expired.
TEST_F(Relay, DatabaseCanStillHashOnceTheClientLibraryHasStopped) {
  add_tasks(1);
  const Database opened = Database::open(database, {.read_only = true});
  const std::string before = digest(opened, 0, 1).text;
  {
    const nats::LibraryScope library;
    const nats::Connection connection(address());
  }
  EXPECT_EQ(digest(opened, 0, 1).text, before);
}

}  // namespace
}  // namespace wakedb::testing
