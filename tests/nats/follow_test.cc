#include <wakedb/database.h>
#include <wakedb/replica.h>

#include <csignal>
#include <deque>
#include <filesystem>
#include <thread>

#include "cli/manual.h"
#include "nats/mark.h"
#include "nats/nats_fixture.h"
#include "nats/pipeline.h"
#include "nats/record_sender.h"
#include "os/bytes.h"
#include "os/file_header.h"
#include "record_generated.h"
#include "support/eventually.h"

namespace wakedb::testing {
namespace {

class Follow : public NatsTest {
 protected:
  void replicate() const { relay_all({"--replicate"}); }

  Finished on_replica(Words words, std::string_view input = {}) const {
    words.insert(words.begin() + 1, replica);
    return run(wakedb_with(words), input);
  }

  /// Puts bytes in the stream as the record at `position`, after its `last` message.
  void send_record(std::string_view record, Position position, nats::Sequence last) const {
    const nats::Mark mark{.position = position, .end = record.size(), .size = record.size()};
    const nats::Connection connection(records());
    connection.send("wakedb-records.wakedb.S.record", nats::headers_for(mark, {}, last), record, 0);
    ASSERT_TRUE(connection.receive(Process::patience));
  }

  bool is_marked() const { return contains(on_replica({"stats"}).out, R"("replica":true)"); }
};

TEST_F(Follow, MakesAReadOnlyReplicaWithTheSameHistory) {
  add_tasks(3);
  add_project();
  output({"migrate", "--schema", "-"},
         read_file(data_path("cli/tasks.fbs")) + "table Other (message) {}");
  add_tasks(3);
  replicate();
  follow_all();
  EXPECT_EQ(digest_of(replica), digest_of(database));
  EXPECT_EQ(on_replica({"verify"}).exit_code, 0);
  EXPECT_TRUE(contains(on_replica({"get", "tasks", "web", "1", "--reveal"}).out, "s3cr3t-a"));
  EXPECT_EQ(on_replica({"events", "--consumer", "audit"}).out, output({"events"}));
  EXPECT_TRUE(is_marked());
  EXPECT_TRUE(contains(output({"stats"}), R"("replica":false)"));
  EXPECT_TRUE(failed_with(on_replica({"apply", "-"}, transaction(put_task(99))), 1, {"a replica"}));
}

TEST_F(Follow, WaitsForTheStreamAndThenKeepsUpThroughAnOutage) {
  EXPECT_TRUE(failed_with(run(follow({"--timeout", "0"})), 1, {"no stream S"}));
  for (const char* timeout : {"0.05", "50ms"}) {
    const Finished result = run(follow({"--timeout", timeout}));
    EXPECT_EQ(result.exit_code, 1);
    EXPECT_TRUE(contains(result.err, "trying again") && contains(result.err, "gave up")) << timeout;
  }
  Process follower(follow());
  const Process relaying(relay({"--replicate"}));
  await_replica();
  Process subscriber(wakedb_with({"events", replica, "--follow"}));
  add_tasks(1);
  EXPECT_TRUE(contains(subscriber.read_line().value(), R"("Key":"web/1")"));
  server.kill();
  add_tasks(1);
  server.start();
  EXPECT_TRUE(contains(subscriber.read_line().value(), R"("Key":"web/2")"));
  follower.signal(SIGTERM);
  const Finished result = follower.wait();
  EXPECT_EQ(result.exit_code, 0) << result.err;
  EXPECT_EQ(result.out, "{\"revision\":2}\n");
}

TEST_F(Follow, JoinsRecordsLargerThanAMessageAndThanAPull) {
  std::string ops = put_task(0);
  for (int id = 1; id <= 4; ++id) {
    ops += "," + put_task(id, R"(,"token":")" + std::string(3'000'000, 'x') + "\"");
  }
  output({"apply", "-"}, transaction(ops));
  tasks = 4;
  add_tasks(2500);
  replicate();
  const Finished result = try_follow();
  EXPECT_EQ(result.exit_code, 0) << result.err;
  EXPECT_EQ(digest_of(replica), digest_of(database));
}

TEST_F(Follow, KeepsToTheServersLimitOnABatchAndLeavesNoConsumer) {
  server.kill();
  server.start({}, "limits { max_request_batch: 3 }");
  for (int round = 0; round < 8; ++round) {
    add_tasks(1);
    replicate();
  }
  follow_all();
  EXPECT_EQ(digest_of(replica), digest_of(database));
  EXPECT_TRUE(eventually([this] {
    return contains(request("$JS.API.STREAM.INFO.S-records"), R"("consumer_count":0)");
  }));
}

TEST_F(Follow, BothSidesRefuseSettingsThatDropRecords) {
  add_tasks(1);
  for (const auto& [name, value] :
       {std::pair{"retention", R"("workqueue")"}, {"max_msgs_per_subject", "5"}}) {
    create_record_stream('"' + std::string(name) + "\":" + value);
    EXPECT_TRUE(failed_with(try_relay({"--replicate"}), 1, {name, value}));
    EXPECT_TRUE(failed_with(try_follow(), 1, {name, value}));
    manage_records("DELETE");
    create_stream('"' + std::string(name) + "\":" + value);
    replicate();
    output({"consumers", "--drop", "relay-S"});
    manage("DELETE");
    manage_records("DELETE");
  }
}

TEST_F(Follow, StartsFromABackupWhenTheStreamLacksTheBeginning) {
  add_tasks(4);
  output({"trim", "--through", "2"});
  replicate();
  EXPECT_TRUE(failed_with(try_follow(), 4, {"gap", "revision 0 is needed", "backup"}));
  EXPECT_FALSE(std::filesystem::exists(replica));

  add_tasks(2);
  output({"backup", replica});
  replicate();
  EXPECT_TRUE(contains(try_follow().err, "consumer 'relay-S' came with the copy"));
  EXPECT_EQ(on_replica({"consumers", "--drop", "relay-S"}).exit_code, 0);
  EXPECT_TRUE(is_marked());
  add_tasks(3);
  replicate();
  follow_all();
  EXPECT_EQ(digest_of(replica, 2), digest_of(database, 2));
  EXPECT_EQ(on_replica({"trim", "--through", "now"}).exit_code, 0);
  add_tasks(1);
  replicate();
  follow_all();
}

TEST_F(Follow, AppliesAllBeforeAGapAndNothingAfterIt) {
  // Each run makes one message.
  for (int round = 0; round < 4; ++round) {
    add_tasks(1);
    replicate();
  }
  manage_records("MSG.DELETE", R"({"seq":3})");
  EXPECT_TRUE(failed_with(try_follow(), 4, {"gap", "revision 3 is needed"}));
  EXPECT_EQ(revision_of(replica), 2U);
  manage_records("PURGE", R"({"keep":1})");
  EXPECT_TRUE(failed_with(try_follow(), 4, {"gap", "revision 3 is needed"}));
}

TEST_F(Follow, RefusesAnotherHistoryAndLeavesTheDatabaseWritable) {
  add_tasks(2);
  output({"backup", replica});
  add_tasks(3);
  replicate();
  for (const int more : {1, 5}) {
    std::string lines;
    for (int i = 0; i < more; ++i) lines += transaction(put_task(++tasks));
    EXPECT_EQ(on_replica({"apply", "-"}, lines).exit_code, 0);
    EXPECT_TRUE(failed_with(try_follow(), 4, {"another history"}));
    EXPECT_FALSE(is_marked());
  }
}

TEST_F(Follow, ADatabaseThatIsAheadOfTheStreamStaysWritableUntilTheRecordsReachIt) {
  add_tasks(2);
  replicate();
  output({"backup", replica});
  // As on an old primary, this was never published.
  EXPECT_EQ(on_replica({"apply", "-"}, transaction(put_task(99))).exit_code, 0);
  Process follower(follow());
  // Long enough for it to find the stream quiet.
  std::this_thread::sleep_for(std::chrono::milliseconds(2500));
  add_tasks(1);
  replicate();
  Finished result = follower.wait();
  // On a slow machine the record may come before it has had to wait.
  if (contains(result.err, "not a replica yet")) result.err.erase(0, result.err.find('\n') + 1);
  EXPECT_TRUE(failed_with(result, 4, {"revision 3", "another history"}));
  EXPECT_FALSE(is_marked());
}

TEST_F(Follow, AStreamThatBeginsWithTheNextRevisionMustStillContinueTheHistory) {
  add_tasks(1);
  output({"backup", replica});
  EXPECT_EQ(on_replica({"apply", "-"}, transaction(put_task(99))).exit_code, 0);
  add_tasks(1);
  output({"backup", directory / "true copy"});
  add_tasks(1);
  relay_all({"--replicate", "--after", "2"});
  EXPECT_TRUE(failed_with(try_follow(), 4, {"revision 3", "another history"}));
  EXPECT_FALSE(is_marked());

  replica = directory / "true copy";
  follow_all();
  EXPECT_EQ(digest_of(replica), digest_of(database));
}

TEST_F(Follow, BytesThatAreNoRecordLeaveTheDatabaseWritable) {
  output({"backup", replica});
  add_tasks(1);
  create_record_stream(R"("max_msgs":-1)");
  send_record("no record", {1, chain_of("no record")}, 0);
  EXPECT_TRUE(failed_with(try_follow(), 3, {"revision 1", "damaged"}));
  EXPECT_FALSE(is_marked());
}

TEST_F(Follow, StopsAtARecordOfANewerFormat) {
  replicate();
  flatbuffers::FlatBufferBuilder bytes;
  format::RecordBuilder builder(bytes);
  builder.add_revision(1);
  builder.add_previous_chain(Database::open(database).read_log(0).position().chain);
  builder.add_version(3);
  bytes.Finish(builder.Finish());
  const std::string record(reinterpret_cast<const char*>(bytes.GetBufferPointer()),
                           bytes.GetSize());
  send_record(record, {1, chain_of(record)}, 1);
  // The first run makes the replica, and the second finds it there.
  for (int round = 0; round < 2; ++round) {
    EXPECT_TRUE(
        failed_with(run(follow()), 1, {"newer wakedb", "revision 1", "format 3", "Upgrade"}));
    EXPECT_EQ(revision_of(replica), 0U);
  }
}

TEST_F(Follow, TheManualsExampleKeepsAReplica) {
  std::deque<Process> programs;
  for (std::string line : shell_lines(read_page("docs/replication.md"))) {
    constexpr std::string_view bus = "nats://bus:4222";
    if (!contains(line, "wakedb relay state") && !contains(line, "wakedb follow replica")) continue;
    line.replace(line.find(bus), bus.size(), server.url());
    programs.emplace_back(in_shell(directory.path(), "exec " + line));
  }
  add_tasks(2);
  await_replica();
  EXPECT_EQ(digest_of(replica), digest_of(database));
  for (Process& program : programs) {
    program.signal(SIGTERM);
    EXPECT_EQ(program.wait().out, "{\"revision\":2}\n");
  }
}

TEST_F(Follow, RefusesADatabaseThatIsOpenForWritingOrADirectoryInUse) {
  add_tasks(1);
  replicate();
  std::filesystem::create_directory(replica);
  write_file(replica + "/notes", "mine");
  EXPECT_TRUE(failed_with(try_follow(), 1, {"not an empty directory"}));
  replica = database;
  const Database primary = Database::open(database);
  EXPECT_TRUE(failed_with(try_follow(), 1, {"open for writing"}));
  EXPECT_FALSE(is_marked());
}

TEST_F(Follow, EmptyStreamIsNoReasonToMakeADatabaseAReplica) {
  add_tasks(1);
  output({"backup", replica});
  create_record_stream(R"("max_msgs":-1)");
  Process follower(follow());
  // It looks at the stream's end after each second without a message.
  std::this_thread::sleep_for(std::chrono::milliseconds(2500));
  EXPECT_FALSE(is_marked());

  add_tasks(1);
  replicate();
  await_replica();
  EXPECT_TRUE(is_marked());
  follower.signal(SIGTERM);
  const std::string said = follower.wait().err;
  EXPECT_TRUE(contains(said, "not a replica yet") && contains(said, "is now a replica")) << said;
}

TEST_F(Follow, ABackupOfAnIdlePrimaryBecomesAReplicaAndCanReplaceIt) {
  add_tasks(2);
  // The record at which the relay starts is gone.
  output({"trim", "--through", "now"});
  relay_all({"--replicate", "--after", "now"});
  output({"backup", replica});
  follow_all();
  EXPECT_TRUE(failed_with(on_replica({"apply", "-"}, transaction(put_task(99))), 1, {"a replica"}));
  const Finished promoted = run(promote());
  EXPECT_EQ(promoted.exit_code, 0) << promoted.err;
  EXPECT_TRUE(failed_with(try_relay({"--replicate"}), 4, {"promoted", "refuses writes"}));

  std::swap(database, replica);
  add_tasks(1);
  replicate();
  EXPECT_EQ(published_events(), events_after(2));
  follow_all();
  EXPECT_EQ(digest_of(replica, 2), digest_of(database, 2));
}

TEST_F(Follow, AnIdleRelayShowsItsHistoryAgainInAStreamThatWasEmptied) {
  add_tasks(1);
  const Process relaying(relay({"--replicate"}));
  wait_until("the relay has published",
             [&] { return attempt({"wait", "relay-S", "--timeout", "1"}).exit_code == 0; });
  manage_records("PURGE");
  output({"backup", replica});
  follow_all();
  EXPECT_TRUE(is_marked());
}

TEST_F(Follow, AStartMakesNoReplicaOfThePrimaryOrAnotherHistoryOrAnOlderBackup) {
  add_tasks(1);
  output({"backup", replica});
  add_tasks(1);
  relay_all({"--replicate", "--after", "now"});
  EXPECT_TRUE(failed_with(try_follow(), 4, {"gap", "revision 2 is needed", "with 3"}));
  EXPECT_EQ(on_replica({"apply", "-"}, transaction(put_task(99))).exit_code, 0);
  EXPECT_TRUE(failed_with(try_follow(), 4, {"revision 2", "another history"}));
  EXPECT_FALSE(is_marked());
  replica = database;
  EXPECT_TRUE(failed_with(try_follow(), 1, {"is the primary", "backup"}));
  EXPECT_FALSE(is_marked());
}

TEST_F(Follow, SaysThatAStreamOfEventsAloneNeedsTheFlag) {
  add_tasks(1);
  relay_all();
  EXPECT_TRUE(failed_with(try_follow(), 4, {"--replicate"}));
}

TEST_F(Follow, NoRecordIsAmongTheEvents) {
  add_tasks(3);
  replicate();
  EXPECT_EQ(messages().size(), 3U);
  for (const nats::Message& message : messages()) EXPECT_FALSE(contains(message.data(), "s3cr3t"));
  const std::vector<nats::Message> batches = messages_in(records());
  ASSERT_EQ(batches.size(), 1U);
  EXPECT_EQ(nats::parts_of(batches[0]).size(), 4U);
}

TEST_F(Follow, RecordsGoOnFromEveryPiece) {
  output({"apply", "-"},
         transaction(put_task(100, R"(,"token":")" + std::string(2500, 'x') + "\"")));
  add_tasks(2);
  create_record_stream(R"("max_msg_size":1536)");
  const Database source = Database::open(database, {.read_only = true});
  const nats::Connection connection(records());
  for (bool more = true; more;) {
    std::optional<nats::RecordState> state;
    nats::RecordSender sender(source, connection, connection.stream_info().value(), state);
    if (!sender.has_place()) sender.begin_after(source.read_log(0).position());
    more = sender.send_more(revision(), 0);
  }
  EXPECT_GT(messages_in(records()).size(), 4U);
  follow_all();
  EXPECT_EQ(digest_of(replica), digest_of(database));
}

TEST_F(Follow, ARelayGoesOnWhereReleaseOneLeftRecordsAmongTheEvents) {
  add_tasks(1);
  relay_all();
  output({"backup", replica});
  add_tasks(2);
  {
    // That release had sent the record of revision 2, and not yet its event.
    const Database source = Database::open(database);
    source.write({}, [](WriteTxn& txn) {
      nats::RelayState state = nats::read_relay_state(txn, "relay-S", "S").value();
      state.replicates = true;
      nats::write_relay_state(txn, "relay-S", "S", state);
    });
    const Transaction next = source.read_log(1).next().value();
    const std::size_t size = next.record().size();
    const nats::Mark mark{.position = next.position(), .events = 1, .end = size, .size = size};
    const nats::Connection connection(address());
    nats::send_and_await(connection, "wakedb.S.record",
                         nats::headers_for(mark, nats::mark_of(messages().back()), 1),
                         next.record(), 0);
  }
  replicate();
  manage("PURGE", R"({"filter":"wakedb.S.record"})");
  add_tasks(1);
  replicate();
  EXPECT_EQ(published_events(), events_after(0));
  follow_all();
  EXPECT_EQ(digest_of(replica), digest_of(database));
}

TEST_F(Follow, UpgradesAReplicaOrABackupInTheFormatOfReleaseOne) {
  replicate();
  follow_all();
  output({"backup", directory / "backup"});
  add_tasks(1);
  replicate();
  for (const std::string& path : {std::string(replica), directory / "backup"}) {
    replica = path;
    const std::string identity = path + "/identity";
    const std::uint64_t id =
        detail::FileHeader::read(read_file(identity), detail::FileKind::identity, identity)
            .database_id;
    write_file(identity, detail::bytes_of(detail::FileHeader::make(detail::FileKind::identity, id,
                                                                   sizeof(detail::FileHeader), 1)));
    const Finished result = try_follow();
    EXPECT_EQ(result.exit_code, 0) << result.err;
    EXPECT_EQ(digest_of(replica), digest_of(database));
  }
}

TEST_F(Follow, RefusesAMalformedBatch) {
  replicate();
  const nats::Mark mark{.position = {1, 0}, .end = 20, .size = 20};
  std::vector<nats::Header> headers = nats::headers_for(mark, {}, 1);
  headers.push_back({nats::batch_header, "1"});
  nats::send_and_await(nats::Connection(records()), "wakedb-records.wakedb.S.record", headers,
                       std::string(20, 'x'), 0);
  EXPECT_TRUE(failed_with(run(follow()), 3, {"revision 1", "damaged"}));
}

TEST_F(Follow, RefusesARecordThatWasAltered) {
  replicate();
  add_tasks(1);
  LogReader log = Database::open(database).read_log(0);
  const Transaction next = log.next().value();
  std::string record(next.record());
  record[record.find("s3cr3t")] = 'S';
  send_record(record, next.position(), 1);
  EXPECT_TRUE(failed_with(try_follow(), 3, {"revision 1", "damaged"}));
  EXPECT_EQ(revision_of(replica), 0U);
}

TEST_F(Follow, BackupOfTheReplicaTakesOverTheStream) {
  add_tasks(3);
  replicate();
  follow_all();
  database = directory / "promoted";
  EXPECT_EQ(on_replica({"backup", database}).exit_code, 0);
  add_tasks(3);
  replicate();
  follow_all();
  EXPECT_EQ(digest_of(replica), digest_of(database));
  EXPECT_EQ(published_events(), events_after(0));
}

}  // namespace
}  // namespace wakedb::testing
