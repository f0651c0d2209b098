#include <gtest/gtest.h>
#include <wakedb/consumer.h>

#include <algorithm>
#include <csignal>
#include <latch>
#include <optional>
#include <random>
#include <set>
#include <thread>

#include "autoscale.wakedb.h"
#include "fake_cloud.h"
#include "support/child.h"
#include "support/files.h"
#include "support/manual_clock.h"
#include "support/seed.h"

namespace wakedb::autoscale {
namespace {

using namespace std::chrono_literals;
using World = FakeCloud::World;
using Texts = std::vector<std::string>;

rows::Group group(std::uint32_t count, const std::string& name = "web") {
  return {.name = name,
          .count = count,
          .launch_config = "v1",
          .load_balancers = {{{.lb = "front", .port = 80}}}};
}

// A database, a cloud and an autoscaler, on a clock that is moved by hand.
struct Rig {
  void open() { db = Database::open(directory / "db", schema(), {.clock = &clock}); }
  void start(const AutoscalerOptions& options = {}) {
    if (!db) open();
    scaler.emplace(*db, configuration, options);
    pass(0s);
  }
  void close() {
    scaler.reset();
    db.reset();
  }

  void write(const Database::TxnFunction& change) {
    if (!db) open();
    db->write({.actor = "ana"}, change);
    if (scaler) pass(0s);
  }
  void put(const rows::Group& row) {
    write([&](WriteTxn& txn) { txn.put(rows::groups, row); });
  }
  void erase(const std::string& name) {
    write([&](WriteTxn& txn) { txn.erase(rows::groups, name); });
  }
  void pass(Duration time) {
    clock.advance(time);
    scaler->reconciler().wait_attempted();
  }

  std::vector<rows::Server> servers() const {
    std::vector<rows::Server> result;
    const Snapshot snapshot = db->snapshot();
    for (const auto server : snapshot.scan(rows::servers)) result.push_back(server.to_value());
    return result;
  }

  // The rows, the machines and the nodes agree, and there are `count` of each, all serving.
  bool has(std::size_t count) const {
    const World world = cloud.world();
    const std::vector<rows::Server> recorded = servers();
    std::set<std::string> served;
    for (const auto& [id, node] : world.nodes) {
      if (node.condition == Condition::enabled) served.insert(node.address);
    }
    return recorded.size() == count && world.machines.size() == count &&
           world.nodes.size() == count && std::ranges::all_of(recorded, [&](const auto& server) {
             const auto machine = world.machines.find(server.id);
             return server.state == rows::Phase::active && machine != world.machines.end() &&
                    machine->second.state == ServerState::active && server.nodes.size() == 1 &&
                    served.contains(machine->second.address);
           });
  }
  bool reaches(std::size_t count) {
    for (int turn = 0; turn < 2000 && !has(count); ++turn) pass(16s);
    return has(count);
  }

  Texts story(Revision after) const {
    Texts types;
    LogReader log = db->read_log(after);
    while (const auto txn = log.next(Wait::none())) {
      if (txn->actor() == "ana") continue;
      EXPECT_EQ(txn->actor(), "autoscale");
      EXPECT_NE(txn->reason(), "");
      types.emplace_back(txn->type());
    }
    return types;
  }

  void fail_a_machine() {
    cloud.edit([](World& world) { world.machines.begin()->second.state = ServerState::error; });
  }

  testing::TempDirectory directory;
  testing::ManualClock clock;
  FakeCloud cloud;
  Configuration configuration = cloud.configuration();
  std::optional<Database> db;
  std::optional<Autoscaler> scaler;
};

class Autoscaling : public ::testing::Test, public Rig {};

TEST_F(Autoscaling, TheLogTellsAServersStory) {
  start();
  put(group(1));
  EXPECT_TRUE(has(1));
  erase("web");
  EXPECT_TRUE(has(0));
  EXPECT_EQ(story(0), (Texts{"TrackGroup", "CreateServers", "ObserveServer", "AddNode",
                             "DrainServer", "ChangeNode", "RemoveNode", "DeleteServer",
                             "TrackGroup", "ForgetServer", "ForgetGroup"}));
}

TEST_F(Autoscaling, ScalingDownRetiresTheOldest) {
  start();
  put(group(2));
  const std::vector<rows::Server> oldest = servers();
  put(group(5));
  EXPECT_TRUE(has(5));
  put(group(3));
  EXPECT_TRUE(has(3));
  for (const auto& server : oldest) EXPECT_FALSE(cloud.world().machines.contains(server.id));
}

TEST_F(Autoscaling, WritesNothingWhileIdleYetNoticesOutsideChange) {
  start();
  put(group(2));
  pass(5s);
  const auto before = db->stats();
  for (int poll = 0; poll < 150; ++poll) pass(5s);
  EXPECT_EQ(db->revision(), before.revision);
  EXPECT_LE(db->stats().unfolded_bytes, before.unfolded_bytes);

  fail_a_machine();
  pass(5s);
  EXPECT_TRUE(has(2));
  cloud.edit([](World& world) { world.nodes.clear(); });
  pass(5s);
  EXPECT_TRUE(has(2));
  cloud.edit([](World& world) { world.machines.erase(world.machines.begin()); });
  pass(5s);
  EXPECT_TRUE(has(2));
  cloud.edit([](World& world) { world.machines.begin()->second.address = "10.9.9.9"; });
  pass(5s);
  EXPECT_TRUE(has(2));
}

TEST_F(Autoscaling, WakesForTheDrainTimeoutWhichSurvivesARestartAndTheGroup) {
  configuration.poll = 24h;
  cloud.edit([](World& world) { world.connections = 3; });
  rows::Group web = group(1);
  web.draining_timeout_s = 100;
  start();
  put(web);
  close();
  erase("web");
  start();
  pass(70s);
  close();
  start();
  pass(30s);
  EXPECT_EQ(servers().at(0).state, rows::Phase::draining);
  EXPECT_EQ(cloud.world().nodes.size(), 1);
  pass(1s);
  EXPECT_TRUE(has(0));
}

TEST_F(Autoscaling, ANodeThatVanishesDuringItsDrainKeepsItsServerUntilTheTimeout) {
  cloud.edit([](World& world) { world.connections = 3; });
  start();
  put(group(1));
  put(group(0));
  cloud.edit([](World& world) { world.nodes.clear(); });
  pass(60s);
  EXPECT_EQ(cloud.world().machines.size(), 1);
  pass(1s);
  EXPECT_TRUE(has(0));
}

TEST_F(Autoscaling, TheLaterOfTwoServersAtOneAddressIsReplaced) {
  start();
  put(group(1));
  const std::string first = servers().at(0).id;
  cloud.edit([](World& world) { world.created = 0; });
  put(group(2));
  EXPECT_TRUE(reaches(2));
  EXPECT_EQ(cloud.world().machines.at(first).address, "10.0.0.1");
}

TEST_F(Autoscaling, AnAddressIsTheSameHoweverItIsSpelt) {
  cloud.edit([](World& world) {
    world.connections = 1;
    world.machines["lost"] = {"old", ServerState::active, "FD00:0:0:0:0:0:0:1"};
    world.nodes["lost"] = {"front", "lost", "fd00::0001", 80};
  });
  put(group(0, "old"));
  start();
  EXPECT_EQ(cloud.world().nodes.at("lost").condition, Condition::draining);
  cloud.edit([](World& world) { world.machines.at("lost").address = "fd00::0:1"; });
  pass(5s);
  EXPECT_EQ(servers().at(0).state, rows::Phase::draining);
  EXPECT_EQ(servers().at(0).address, "fd00::1");
}

TEST_F(Autoscaling, StepsThatAStopLeavesUndoneAreNoSuccess) {
  start();
  std::latch entered(1);
  cloud.edit([&](World& world) {
    world.fault = [&](const World&) {
      if (!entered.try_wait()) entered.count_down();
      while (scaler->reconciler().active()) std::this_thread::sleep_for(1ms);
    };
  });
  db->write({}, [](WriteTxn& txn) { txn.put(rows::groups, group(1)); });
  entered.wait();
  scaler->stop();
  EXPECT_EQ(cloud.world().created, 0);
  EXPECT_FALSE(wait_for_consumer(*db, consumer_name, 1, Wait::none()));
  EXPECT_EQ(consumer_status(*db, consumer_name).value().failures.size(), 1);
}

TEST_F(Autoscaling, WakesForTheBuildTimeout) {
  configuration.poll = 24h;
  cloud.edit([](World& world) { world.new_state = ServerState::build; });
  start();
  put(group(1));
  cloud.edit([](World& world) { world.new_state = ServerState::active; });
  pass(300s);
  EXPECT_EQ(cloud.world().created, 1);
  EXPECT_TRUE(scaler->busy());
  pass(1s);
  EXPECT_TRUE(has(1));
  EXPECT_FALSE(scaler->busy());
}

TEST_F(Autoscaling, MovesServersBetweenLoadBalancersAndLeavesOthersNodesAlone) {
  cloud.edit([](World& world) { world.nodes["static"] = {"front", "static", "10.7.7.7", 80}; });
  start();
  put(group(1));
  close();
  rows::Group web = group(1);
  web.load_balancers = {{{.lb = "back", .port = 81, .weight = 7}}};
  put(web);
  start();
  const World world = cloud.world();
  EXPECT_EQ(world.nodes.size(), 2);
  EXPECT_TRUE(world.nodes.contains("static"));
  EXPECT_EQ(world.nodes.at("back/10.0.0.1:81").weight, 7);
}

TEST_F(Autoscaling, RetiresServersThatHaveNoRow) {
  cloud.edit([](World& world) { world.machines["lost"] = {"old", ServerState::active, "::1"}; });
  start();
  EXPECT_TRUE(has(0));

  put(group(1));
  const std::string id = servers().at(0).id;
  write([&](WriteTxn& txn) { txn.erase(rows::servers, "web", id); });
  EXPECT_TRUE(has(1));
  EXPECT_NE(servers().at(0).id, id);
  EXPECT_EQ(cloud.world().dropped, 0);
}

TEST_F(Autoscaling, ABadRowIsItsGroupsTerminalErrorAndHoldsUpNoOther) {
  std::vector<std::pair<rows::Group, std::string>> cases(9, {group(1), ""});
  cases[0] = {group(4'000'000'000), "max-servers"};
  cases[1].first.launch_config = "v1; reboot";
  cases[2].first.launch_config = std::nullopt;
  cases[1].second = cases[2].second = "launch_config is";
  cases[3].first.load_balancers->at(0).lb = "front\nshutdown frontend www";
  cases[3].second = "lb is";
  cases[4].first.load_balancers->at(0).port = 0;
  cases[4].second = "needs a port";
  cases[5] = {group(1, "../web"), "name is"};
  cases[6] = {group(1, "--help"), "name is"};
  cases[7] = {group(1, ""), "name is"};
  cases[8] = {group(1, std::string(380, 'w')), "name is"};
  start();
  for (std::size_t at = 0; at < cases.size(); ++at) {
    const auto& [row, words] = cases[at];
    put(row);
    put(group(at % 2 + 1, "good"));
    EXPECT_TRUE(has(at % 2 + 1));
    const auto failures = consumer_status(*db, consumer_name).value().failures;
    ASSERT_EQ(failures.size(), 1);
    EXPECT_EQ(failures[0].key, row.name);
    EXPECT_TRUE(failures[0].terminal());
    EXPECT_NE(failures[0].reason.find(words), std::string::npos) << failures[0].reason;
    erase(row.name);
  }
  EXPECT_TRUE(scaler->reconciler().failures().empty());
}

TEST_F(Autoscaling, NewSettingsReviveARefusedGroup) {
  configuration.max_servers = 2;
  start();
  put(group(3));
  EXPECT_TRUE(has(0));
  configuration.max_servers = 3;
  scaler->configure(configuration);
  pass(0s);
  EXPECT_TRUE(has(3));
}

TEST_F(Autoscaling, SlowsDownWhileServersDieAtOnce) {
  cloud.edit([](World& world) { world.new_state = ServerState::error; });
  start();
  put(group(1));
  for (int second = 0; second < 120; ++second) pass(1s);
  EXPECT_LE(cloud.world().created, 10);
  EXPECT_EQ(scaler->reconciler().failures().size(), 1);
  cloud.edit([](World& world) { world.new_state = ServerState::active; });
  EXPECT_TRUE(reaches(1));
}

TEST_F(Autoscaling, ADryRunSaysEachPlanOnceAndChangesNothing) {
  start();
  put(group(1));
  scaler.reset();
  put(group(3));
  const Revision revision = db->revision();
  const std::string world = cloud.world().save();
  Texts lines;
  start({.dry_run = true, .log = [&](const std::string& line) { lines.push_back(line); }});
  pass(5s);
  scaler.reset();
  EXPECT_EQ(lines, Texts{"web: would create 2 v1 servers to reach a count of 3"});
  EXPECT_EQ(db->revision(), revision);
  EXPECT_EQ(cloud.world().save(), world);
}

TEST_F(Autoscaling, ConvergesThoughAThirdOfAllCallsFail) {
  // Each call has two chances to fail, before and after its effect: 1 - (1 - p)^2 = 1/3.
  std::mt19937_64 random(testing::seed());
  cloud.edit([&](World& world) {
    world.connections = 1;
    world.fault = [&](const World&) {
      if (std::bernoulli_distribution(0.1835)(random)) throw std::runtime_error("out of order");
    };
  });
  start();
  int needed = 0;
  int last = 0;
  for (const int count : {2, 5, 1, 8, 0, 3}) {
    rows::Group web = group(static_cast<std::uint32_t>(count));
    web.build_timeout_s = 100'000;
    put(web);
    EXPECT_TRUE(reaches(web.count));
    needed += std::max(0, count - std::exchange(last, count));
  }
  fail_a_machine();
  EXPECT_TRUE(reaches(3));
  erase("web");
  EXPECT_TRUE(reaches(0));
  close();
  EXPECT_EQ(cloud.world().created, needed + 1);
  EXPECT_EQ(cloud.world().dropped, 0);
}

// Runs the autoscaler in a child, which is killed at the given point before or after a provider's
// call. False if it converged without reaching that point.
bool killed_at(int point, Rig& rig) {
  rig.close();
  const std::string path = rig.directory / "world";
  testing::Child child([&] {
    rig.cloud.edit([&](World& world) {
      world.fault = [&](const World& now) {
        testing::write_file(path, now.save());
        if (point-- == 0) std::raise(SIGKILL);
      };
    });
    rig.start({.workers = 1});
    rig.close();
  });
  const int exit_code = child.wait();
  EXPECT_TRUE(exit_code == 0 || exit_code == 128 + SIGKILL) << exit_code;
  rig.cloud.edit([&](World& world) { world.load(testing::read_file(path)); });
  return exit_code != 0;
}

// From two servers, of which one has failed, to `count`; 0 deletes the group. With
// `then_delete`, it is deleted after the kill, with whatever steps are half done.
void kill_at_every_point(std::uint32_t count, bool then_delete) {
  int point = 0;
  for (bool killed = true; killed; ++point) {
    SCOPED_TRACE(point);
    Rig rig;
    rig.start();
    rig.put(group(2));
    rig.close();
    rig.fail_a_machine();
    count == 0 ? rig.erase("web") : rig.put(group(count));
    killed = killed_at(point, rig);

    if (then_delete) rig.erase("web");
    rig.start();
    ASSERT_TRUE(rig.reaches(then_delete ? 0 : count));
    EXPECT_EQ(rig.cloud.world().dropped, 0);
    if (!then_delete) {
      EXPECT_EQ(rig.cloud.world().created, count == 0 ? 2 : count + 1);
    }
  }
  EXPECT_GT(point, 20);
}

TEST(AutoscalerKilled, WhileGrowingNeitherLeaksNorDoublesAServer) { kill_at_every_point(3, false); }
TEST(AutoscalerKilled, WhileDrainingLeavesNothing) { kill_at_every_point(0, false); }
TEST(AutoscalerKilled, WhileGrowingAGroupThatIsThenDeletedLeavesNothing) {
  kill_at_every_point(3, true);
}

}  // namespace
}  // namespace wakedb::autoscale
