#include <fmt/format.h>
#include <wakedb/admin.h>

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

  Cluster() {
    for (std::size_t index = 0; index < servers.size(); ++index) {
      start_server(index);
      urls.push_back(servers[index].url());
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
  std::size_t leader() const {
    std::string info;
    wait_until("the stream has a leader and two followers", [&] {
      try {
        info = request("$JS.API.STREAM.INFO.S");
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
  void write_until(const std::stop_token& stop) const {
    std::mt19937_64 choice(seed() + 1);
    Process writer(command({"apply", "-"}));
    for (int count = 0; !stop.stop_requested(); ++count) {
      std::string ops = fmt::format(R"({{"put":"projects","row":{{"name":"p","pin":{}}}}})", count);
      for (std::uint64_t row = choice() % 4; row > 0; --row) {
        std::string more = fmt::format(R"(,"owner":"o{}","token":"s3cr3t-a","tags":["")", count);
        if (choice() % 100 == 0) {
          for (int tag = 0; tag < 10; ++tag) more += fmt::format(R"(,"{:04000}")", tag);
        }
        ops += "," + put_task(static_cast<int>(choice() % 50), more + "]");
      }
      writer.write(transaction(ops));
      if (count % 10 == 9) std::this_thread::sleep_for(40ms);
    }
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
  leader();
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

}  // namespace
}  // namespace wakedb::testing
