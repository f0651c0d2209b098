#include <fmt/format.h>
#include <wakedb/admin.h>
#include <wakedb/relay_wait.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <filesystem>
#include <random>
#include <thread>

#include "nats/nats_fixture.h"
#include "support/seed.h"

namespace wakedb::testing {
namespace {

using namespace std::chrono_literals;

class Cluster : public StreamTest {
 protected:
  enum class Victim { leader, relay, follower };

  // About one new cluster in 25 of nats-server 2.10 leaves a server out for good, or never elects a
  // leader. No client can do anything about that, so such a cluster is made again.
  Cluster() {
    for (const NatsServer& server : servers) urls.push_back(server.url());
    wait_until("the three servers are one cluster", [&] { return form(); });
  }

  bool form() {
    for (std::size_t index = 0; index < servers.size(); ++index) start_server(index);
    const auto deadline = std::chrono::steady_clock::now() + 20s;
    while (std::chrono::steady_clock::now() < deadline) {
      if (takes_three_replicas()) return true;
      std::this_thread::sleep_for(50ms);
    }
    for (NatsServer& server : servers) {
      server.kill();
      std::filesystem::remove_all(server.store());
    }
    return false;
  }

  bool takes_three_replicas() const {
    try {
      const nats::Connection connection(address());
      connection.send("$JS.API.STREAM.CREATE.probe", {}, R"({"name":"probe","num_replicas":3})", 0);
      const auto answer = connection.receive(1s);
      return answer && contains(answer->data(), R"("created")");
    } catch (const nats::Outage&) {
      return false;
    }
  }

  void start_server(std::size_t index) {
    std::string routes;
    for (const ReservedPort& port : route_ports) routes += "\"nats://" + port.address() + "\"\n";
    servers[index].start(
        fmt::format("server_name: n{}\nmax_payload: 16384\n"
                    "cluster {{ name: test, listen: \"{}\", routes: [{}] }}",
                    index, route_ports[index].address(), routes));
  }

  /// Waits until every member of the stream's group is up to date.
  std::size_t leader(const std::string& stream = "S") const {
    std::string info;
    wait_until("the stream has a leader and two followers", [&] {
      try {
        info = request("$JS.API.STREAM.INFO." + stream);
      } catch (const nats::Outage&) {
        return false;
      }
      return contains(info, R"("leader":"n)") && contains(info, R"("current":true)") &&
             !contains(info, R"("current":false)");
    });
    return std::stoul(info.substr(info.find(R"("leader":"n)") + 11, 1));
  }

  /// Commits without a pause of more than moments. Some transactions make no event, and some need
  /// several messages for a record or an event.
  void feed(Process& writer, std::uint64_t choices, const std::stop_token& stop) const {
    std::mt19937_64 choice(choices);
    for (int count = 0; !stop.stop_requested(); ++count) {
      std::string ops = fmt::format(R"({{"put":"projects","row":{{"name":"p","pin":{}}}}})", count);
      for (std::uint64_t row = choice() % 4; row > 0; --row) {
        std::string more = fmt::format(R"(,"owner":"o{}","token":"s3cr3t-a","tags":["")", count);
        if (choice() % 100 == 0) {
          for (int tag = 0; tag < 10; ++tag) more += fmt::format(R"(,"{:04000}")", tag);
        }
        ops += "," + put_task(static_cast<int>(choice() % 50), more + "]");
      }
      if (!writer.write(transaction(ops))) return;
      if (count % 10 == 9) std::this_thread::sleep_for(40ms);
    }
  }

  void write_until(const std::stop_token& stop) const {
    Process writer(command({"apply", "-"}));
    feed(writer, seed() + 1, stop);
    writer.close_input();
    EXPECT_EQ(writer.wait().exit_code, 0);
  }

  /// The program must still be running, since it is to outlast every outage.
  static void kill(std::optional<Process>& process) {
    process->signal(SIGKILL);
    const Finished result = process->wait();
    process.reset();
    fmt::print(stderr, "{}", result.err);
    EXPECT_EQ(result.exit_code, 128 + SIGKILL) << result.err;
  }

  void start_relay() { relaying.emplace(relay({"--replicate", "--stream-replicas", "3"})); }

  void strike(Victim victim) {
    const std::size_t server = victim == Victim::leader ? leader() : 0;
    std::this_thread::sleep_for(std::chrono::microseconds(random() % 100'000));
    if (victim == Victim::leader) {
      servers[server].kill();
      // The other two must carry on by themselves.
      await_progress();
      start_server(server);
    } else if (victim == Victim::relay) {
      kill(relaying);
      start_relay();
    } else {
      kill(following);
      following.emplace(follow());
    }
  }

  void await_progress() const {
    const Revision seen = revision();
    wait_until("the replica has a new revision", [&] {
      return std::filesystem::exists(replica + "/identity") && revision_of(replica) > seen;
    });
  }

  /// Only the leader answers these reads. A server that was killed soon after the stream was made
  /// may never catch up with it, so the followers are not waited for.
  void expect_each_event_once() const {
    Words published;
    wait_until("the stream can be read", [&] {
      try {
        published = published_events();
      } catch (const nats::Outage&) {
        return false;
      }
      return true;
    });
    const Words expected = events_after(0);
    EXPECT_EQ(published.size(), expected.size());
    EXPECT_TRUE(published == expected);
  }

  /// Promotes the replica under writes. The old primary is killed first, or else must step down.
  void fail_over(bool kills_primary, bool kills_server) {
    start_relay();
    following.emplace(follow());
    const Database old = Database::open(database, {.read_only = true});
    Process writer(command({"apply", "-"}));
    std::jthread feeder(
        [&, choices = random()](const std::stop_token& stop) { feed(writer, choices, stop); });
    ASSERT_TRUE(wait_for_relay(old, "relay-S", old.revision() + 5, Process::patience));
    await_progress();
    const std::size_t server = kills_server ? leader("S-records") : 0;
    if (random() % 2 == 0) kill(following);
    std::this_thread::sleep_for(std::chrono::microseconds(random() % 50'000));
    if (kills_server) servers[server].kill();
    if (kills_primary) {
      kill(relaying);
      feeder = {};
      writer.signal(SIGKILL);
    }
    const Finished promoted = run(promote());
    ASSERT_EQ(promoted.exit_code, 0) << promoted.err;
    if (!kills_primary) {
      const Finished fenced = relaying->wait();
      relaying.reset();
      ASSERT_TRUE(fenced.exit_code == 4 && contains(fenced.err, "refuses writes")) << fenced.err;
      feeder.join();
    }
    EXPECT_EQ(writer.wait().exit_code, kills_primary ? 128 + SIGKILL : 1);
    following.reset();
    if (kills_server) start_server(server);
    // A wait would have reported every commit up to here.
    const Snapshot end = old.snapshot();
    reported.push_back(end.consumer_position("relay-S").value());
  }

  void TearDown() override {
    if (!HasFailure()) return;
    for (std::optional<Process>* process : {&relaying, &following}) {
      if (!*process) continue;
      (*process)->signal(SIGKILL);
      fmt::print(stderr, "{}", (*process)->wait().err);
    }
  }

  std::array<ReservedPort, 3> route_ports;
  std::array<NatsServer, 3> servers;
  std::optional<Process> relaying;
  std::optional<Process> following;
  std::vector<Position> reported;
  std::mt19937_64 random{seed()};
};

TEST_F(Cluster, KillsUnderWritesLoseAndRepeatNothing) {
  start_relay();
  following.emplace(follow());
  await_replica();
  std::jthread writer([this](const std::stop_token& stop) { write_until(stop); });
  for (int round = 0, count = rounds(1, 4); round < count; ++round) {
    std::array victims{Victim::leader,   Victim::relay,    Victim::relay,   Victim::relay,
                       Victim::follower, Victim::follower, Victim::follower};
    std::ranges::shuffle(victims, random);
    for (const Victim victim : victims) {
      await_progress();
      strike(victim);
    }
  }
  await_progress();
  writer = {};
  await_relay();
  await_replica();
  kill(relaying);
  kill(following);

  EXPECT_EQ(digest_of(replica), digest_of(database));
  EXPECT_EQ(verify_database(replica).revision, revision());
  expect_each_event_once();
}

TEST_F(Cluster, RecordsGetAsManyCopiesAsEventsAndAGapIsReportedOnlyAfterMoreLooks) {
  add_tasks(2);
  relay_all({"--stream-replicas", "3"});
  relay_all({"--replicate", "--after", "1"});
  EXPECT_EQ(nats::Connection(records()).stream_info().value().replicas, 3U);
  const Finished result = try_follow();
  EXPECT_EQ(result.exit_code, 4);
  EXPECT_TRUE(contains(result.err, "lacks revision 0; trying again") &&
              contains(result.err, "has a gap"))
      << result.err;
}

TEST_F(Cluster, ARelayWaitsWhileTooFewServersCanHoldTheStream) {
  Words words = relay({"--stream-replicas", "5"});
  words.insert(words.begin(), {"/bin/sh", "-c", R"(exec "$@" 2>&1)", "sh"});
  Process waiting(words);
  std::string line;
  while (!contains(line, "cannot create the stream")) line = waiting.read_line().value();
  EXPECT_TRUE(line.ends_with("; trying again")) << line;
}

TEST_F(Cluster, FailoversLeaveOneHistoryWithEveryReportedCommit) {
  const std::string saved = directory / "saved";
  for (int round = 0, count = rounds(3, 100); round < count; ++round) {
    SCOPED_TRACE(round);
    ASSERT_NO_FATAL_FAILURE(fail_over(round % 2 == 1, round % 11 == 1));
    const Finished rejoined = run(rejoin(saved));
    ASSERT_EQ(rejoined.exit_code, 0) << rejoined.err;
    std::filesystem::remove_all(saved);
    std::swap(database, replica);
  }
  relay_all({"--replicate"});
  follow_all();
  EXPECT_EQ(digest_of(replica), digest_of(database));
  replica = directory / "witness";
  const Finished read = try_follow();
  fmt::print(stderr, "{}", read.err);
  EXPECT_EQ(read.exit_code, 0);
  EXPECT_EQ(digest_of(replica), digest_of(database));
  const Database witness = Database::open(replica, {.read_only = true});
  for (const Position position : reported)
    EXPECT_TRUE(nats::has_position(witness, position)) << position.revision;
  expect_each_event_once();
}

}  // namespace
}  // namespace wakedb::testing
