// A relay as a running program: its range, outages, other instances and its own disk.

#include "nats/relay.h"

#include <wakedb/admin.h>

#include <csignal>
#include <thread>

#include "nats/relay_fixture.h"
#include "os/platform.h"
#include "support/eventually.h"
#include "support/hooked_files.h"

namespace wakedb::testing {
namespace {

TEST_F(Relay, BeginsAfterAndEndsAtTheRevisionsGiven) {
  add_tasks(5);
  EXPECT_EQ(run(relay({"--after", "1", "--to", "3"})).out, "{\"revision\":3}\n");
  EXPECT_EQ(published_events().size(), 2U);
  relay_all({"--after", "now"});
  EXPECT_EQ(published_events(), events_after(1));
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

TEST_F(Relay, BufferedCommitIsSyncedBeforeItBecomesAMessage) {
  add_tasks(1);
  HookedFiles files;
  std::atomic<bool> failing = false;
  files.on_sync = [&](const HookedFiles::Call& call) {
    if (failing) throw Error(ErrorCode::io, "the disk failed");
    call.proceed();
  };
  const Database db = Database::open(
      database, {.durability = Durability::buffered, .clock = detail::platform_with(files)});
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
  const Database db = Database::open(database, {.clock = detail::platform_with(files)});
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
