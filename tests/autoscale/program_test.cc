#include <fmt/format.h>
#include <gtest/gtest.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <mutex>
#include <set>
#include <thread>

#include "haproxy.h"
#include "local_servers.h"
#include "site.h"
#include "support/stopped_writer.h"

namespace wakedb::autoscale {
namespace {

using namespace std::chrono_literals;
using Addresses = std::set<std::string>;

bool holds(const std::string& text, std::string_view part) {
  return text.find(part) != std::string::npos;
}

// Four clients, which each send up to 2,000 requests, one after another.
class Traffic {
 public:
  explicit Traffic(const Site& site) {
    for (std::jthread& client : clients_) {
      client = std::jthread([this, &site](std::stop_token stop) {
        for (int sent = 0; sent < 2000 && !stop.stop_requested(); ++sent) {
          const auto answer = site.get();
          const std::lock_guard lock(mutex_);
          answers_.push_back(answer.value_or("failed"));
        }
      });
    }
  }

  // Who answers the next 24 requests.
  Addresses sample() {
    const std::size_t first = answers().size() + clients_.size();
    EXPECT_TRUE(eventually([&] { return answers().size() >= first + 24; }));
    const std::vector<std::string> all = answers();
    return {all.begin() + static_cast<std::ptrdiff_t>(std::min(first, all.size())), all.end()};
  }

  std::ptrdiff_t stop_and_count_failures() {
    clients_ = {};
    return std::ranges::count(answers(), "failed");
  }

 private:
  std::vector<std::string> answers() {
    const std::lock_guard lock(mutex_);
    return answers_;
  }

  std::mutex mutex_;
  std::vector<std::string> answers_;
  std::array<std::jthread, 4> clients_;
};

class AutoscaleProgram : public ::testing::Test {
 protected:
  void SetUp() override {
    const auto schema = testing::run({autoscale_program, "schema"});
    ASSERT_EQ(testing::run({wakedb_program, "init", db, "--schema", "-"}, schema.out).exit_code, 0);
    write_settings("v1");
  }
  void TearDown() override {
    if (autoscaler && HasFailure()) ADD_FAILURE() << stop(SIGKILL).err;
  }

  void write_settings(const std::string& launch, const std::string& poll = "100ms") const {
    testing::write_file(settings,
                        fmt::format("launch.{0} = '\"{1}\" {{address}} {{port}}'\n"
                                    "port.{0} = {2}\nhaproxy-socket = {3}\n"
                                    "poll = {4}\n",
                                    launch, http_server_program, site.port(), site.socket(), poll));
  }
  void apply(const std::string& operation) const {
    const auto end =
        testing::run({wakedb_program, "apply", db, "-"}, "{\"ops\":[" + operation + "]}");
    ASSERT_EQ(end.exit_code, 0) << end.err;
  }
  void scale(int count, bool balanced = true, const std::string& launch = "v1") const {
    apply(fmt::format(R"({{"put":"groups","row":{{"name":"web","count":{},"launch_config":"{}",)"
                      R"("load_balancers":[{}]}}}})",
                      count, launch,
                      balanced ? fmt::format(R"({{"lb":"web","port":{}}})", site.port()) : ""));
  }

  std::vector<std::string> command(const std::vector<std::string>& flags = {}) const {
    std::vector<std::string> words{autoscale_program,         "run",        db,      "--provider",
                                   "local:" + site.servers(), "--settings", settings};
    words.insert(words.end(), flags.begin(), flags.end());
    return words;
  }
  // With an exec provider that is this shell script, and time limits that no test reaches.
  std::vector<std::string> exec_command(const std::string& script,
                                        const std::vector<std::string>& flags = {}) const {
    testing::write_file(cloud, "#!/bin/sh\n" + script);
    ::chmod(cloud.c_str(), 0700);
    testing::write_file(settings, "poll = 1d\ntimeout = 1d\n");
    std::vector<std::string> words = command(flags);
    words[4] = "exec:" + cloud;
    return words;
  }
  testing::Finished stop(int signal) {
    autoscaler->signal(signal);
    testing::Finished end = autoscaler->wait();
    autoscaler.reset();
    return end;
  }

  Addresses addresses() const {
    Addresses found;
    for (const auto& server : LocalServers(site.servers(), {}, 0ms).list("web")) {
      found.insert(server.state == ServerState::active ? server.address : "not active");
    }
    return found;
  }
  // HAProxy has exactly the running servers, and there are `count` of them.
  bool converges(std::size_t count) const {
    return eventually([&] {
      Addresses served;
      for (const Node& node : HaProxy(site.socket(), 30s).list("web")) {
        served.insert(node.condition == Condition::enabled ? node.address : "not enabled");
      }
      return served.size() == count && served == addresses() &&
             site.processes("web").size() == count;
    });
  }

  Site site;
  const std::string db = site / "db";
  const std::string settings = site / "autoscale.conf";
  const std::string cloud = site / "cloud";
  std::optional<testing::Process> autoscaler;
};

TEST_F(AutoscaleProgram, ScalesBehindHaProxyWithNoFailedRequestAndRecoversFromKills) {
  site.start_haproxy();
  autoscaler.emplace(command());
  scale(2);
  ASSERT_TRUE(converges(2));
  {
    Traffic traffic(site);
    EXPECT_EQ(traffic.sample(), addresses());
    for (const int count : {5, 1}) {
      scale(count);
      ASSERT_TRUE(converges(static_cast<std::size_t>(count)));
      EXPECT_EQ(traffic.sample(), addresses());
    }
    EXPECT_EQ(traffic.stop_and_count_failures(), 0);
  }

  const Addresses killed = addresses();
  ::kill(site.processes("web").at(0), SIGKILL);
  ASSERT_TRUE(eventually([&] { return addresses() != killed; }));
  ASSERT_TRUE(converges(1));
  const std::vector<int> survivor = site.processes("web");
  EXPECT_TRUE(addresses().contains(site.get().value_or("failed")));

  site.reload_haproxy();
  ASSERT_TRUE(converges(1));
  EXPECT_TRUE(eventually([&] { return site.get().has_value(); }));
  EXPECT_EQ(site.processes("web"), survivor);

  // The kill comes once it has begun to grow the group.
  scale(6);
  ASSERT_TRUE(eventually([&] { return site.processes("web").size() > 1; }));
  const std::string log = stop(SIGKILL).err;
  EXPECT_FALSE(holds(log, "could not remove")) << log;
  const std::vector<int> before = site.processes("web");
  autoscaler.emplace(command());
  ASSERT_TRUE(converges(6));
  for (const int id : before) EXPECT_EQ(std::ranges::count(site.processes("web"), id), 1);
  EXPECT_EQ(Traffic(site).sample(), addresses());

  EXPECT_EQ(stop(SIGTERM).exit_code, 0);
  EXPECT_EQ(site.processes("web").size(), 6);
  apply(R"({"delete":"groups","key":["web"]})");
  EXPECT_EQ(testing::run(command({"--once"})).exit_code, 0);
  EXPECT_TRUE(site.processes("web").empty());
  EXPECT_TRUE(converges(0));
}

TEST_F(AutoscaleProgram, AReloadedHaProxyGetsItsServersBackWithoutWaitingForAPoll) {
  site.start_haproxy();
  scale(2);
  ASSERT_EQ(testing::run(command({"--once"})).exit_code, 0);
  write_settings("v1", "1d");
  autoscaler.emplace(command());
  // The first reload may be mended by the look that it takes at its start.
  for (int reload = 0; reload < 3; ++reload) {
    site.reload_haproxy();
    ASSERT_TRUE(converges(2));
  }
  EXPECT_EQ(stop(SIGTERM).exit_code, 0);
}

TEST_F(AutoscaleProgram, TakesChangedSettingsAndKeepsTheOldIfTheNewAreInvalid) {
  scale(1, false, "v2");
  const auto refused = testing::run(command({"--once"}));
  EXPECT_EQ(refused.exit_code, 1);
  EXPECT_TRUE(holds(refused.err, "the settings have no launch.v2")) << refused.err;
  EXPECT_TRUE(holds(refused.err, "group \"web\": ")) << refused.err;

  // Its log goes to standard error, and only standard output can be read line by line.
  std::vector<std::string> words = command();
  words.insert(words.begin(), {"/bin/sh", "-c", R"(exec "$0" "$@" 2>&1)"});
  autoscaler.emplace(words);
  const auto await = [&](std::string_view part) {
    while (!holds(autoscaler->read_line().value(), part)) continue;
  };
  await("watching the groups");
  write_settings("v2");
  await("is active");

  testing::write_file(settings, "launch.v2 = no-such-program {address}\n");
  autoscaler->signal(SIGHUP);
  await("keeping the old settings");
  scale(2, false, "v2");
  await("is active");
  EXPECT_EQ(site.processes("web").size(), 2);
  EXPECT_EQ(stop(SIGTERM).exit_code, 0);
}

TEST_F(AutoscaleProgram, ADryRunChangesNothing) {
  scale(2, false);
  const std::string log = testing::run({wakedb_program, "log", db}).out;
  const auto end = testing::run(command({"--dry-run", "--once"}));
  EXPECT_EQ(end.exit_code, 0);
  EXPECT_TRUE(holds(end.err, "web: would create 2 v1 servers")) << end.err;
  EXPECT_EQ(testing::run({wakedb_program, "log", db}).out, log);
  EXPECT_NE(::access(site.servers().c_str(), F_OK), 0);
}

TEST_F(AutoscaleProgram, AMistypedDatabaseIsRefusedAndNotCreated) {
  std::vector<std::string> words = command({"--once"});
  words[2] = site / "typo";
  EXPECT_EQ(testing::run(words).exit_code, 1);
  EXPECT_NE(::access(words[2].c_str(), F_OK), 0);
}

TEST_F(AutoscaleProgram, AnotherOrAMissingDirectoryIsRefusedWhileThereAreServers) {
  const auto once = [&](const std::string& directory) {
    std::vector<std::string> words = command({"--once"});
    words[4] = "local:" + directory;
    return testing::run(words);
  };
  const std::string moved = site / "moved";
  EXPECT_EQ(once(site / "unused").exit_code, 0);
  scale(1, false);
  ASSERT_EQ(once(site.servers()).exit_code, 0);
  const std::vector<int> before = site.processes("web");
  EXPECT_TRUE(holds(once(site / "unused").err, "servers come from local:"));
  EXPECT_EQ(once(site / "unused/../servers/").exit_code, 0);

  ASSERT_EQ(::rename(site.servers().c_str(), moved.c_str()), 0);
  EXPECT_TRUE(holds(once(site.servers()).err, "is missing"));
  EXPECT_EQ(testing::run({wakedb_program, "consumers", db, "--drop", "autoscale"}).exit_code, 0);
  EXPECT_EQ(once(moved).exit_code, 0);
  ASSERT_EQ(::rename(moved.c_str(), site.servers().c_str()), 0);
  EXPECT_EQ(site.processes("web"), before);
}

TEST_F(AutoscaleProgram, DrivesAnExecProgram) {
  // A server is a file. It is building, with no address, the first time that it is listed.
  testing::write_file(cloud, R"sh(#!/bin/sh
mkdir -p "$0.d" && cd "$0.d" || exit 1
case $1 in
  groups) ls ;;
  list) for file in "$2"/*; do
          [ -e "$file" ] || continue
          if [ -s "$file" ]; then cat "$file"; continue; fi
          echo "${file#*/} build"
          echo >> "$0.made"
          echo "${file#*/} active 127.9.9.$(wc -l < "$0.made")" > "$file"
        done ;;
  create) [ "$4" = v1 ] && mkdir -p "$2" && touch "$2/$3" ;;
  delete) rm -f "$2/$3" ;;
esac
)sh");
  ::chmod(cloud.c_str(), 0700);
  for (const int count : {3, 1}) {
    scale(count, false);
    const auto end =
        testing::run({autoscale_program, "run", db, "--provider", "exec:" + cloud, "--once"});
    EXPECT_EQ(end.exit_code, 0) << end.err;
    EXPECT_EQ(std::ranges::count(testing::run({cloud, "list", "web"}).out, '\n'), count);
    const std::string rows = testing::run({wakedb_program, "scan", db, "servers"}).out;
    EXPECT_EQ(std::ranges::count(rows, '\n'), count);
    EXPECT_FALSE(holds(rows, "build")) << rows;
  }
  EXPECT_EQ(testing::read_lines(cloud + ".made").size(), 3);
}

TEST_F(AutoscaleProgram, SigtermCutsAListingShort) {
  scale(1, false);
  autoscaler.emplace(exec_command(R"(touch "$0.$1"; exec sleep 200)"));
  for (const char* call : {".groups", ".list"}) {
    ASSERT_TRUE(eventually([&] { return ::access((cloud + call).c_str(), F_OK) == 0; }));
  }
  EXPECT_EQ(stop(SIGTERM).exit_code, 0);
}

TEST_F(AutoscaleProgram, SigtermEndsOnceWhileAServerIsBuilding) {
  scale(1, false);
  autoscaler.emplace(exec_command(R"(case $1 in
  create) echo "$3 build" > "$0.server" ;;
  list) [ ! -e "$0.server" ] || cat "$0.server" ;;
esac)",
                                  {"--once"}));
  ASSERT_TRUE(eventually([&] {
    return holds(testing::run({wakedb_program, "consumers", db}).out, R"("requeued":1)");
  }));
  const testing::Finished end = stop(SIGTERM);
  EXPECT_EQ(end.exit_code, 1);
  EXPECT_TRUE(holds(end.err, "stopped before it was done")) << end.err;
}

TEST_F(AutoscaleProgram, AFailureToListTheGroupsNamesNoGroup) {
  const auto end = testing::run(exec_command("exit 7", {"--once"}));
  EXPECT_EQ(end.exit_code, 1);
  EXPECT_TRUE(holds(end.err, "wakedb-autoscale run: cannot list what exists")) << end.err;
  EXPECT_FALSE(holds(end.err, " : ")) << end.err;
}

TEST_F(AutoscaleProgram, BehindAStoppedWriterItGivesUpAtItsTimeoutOrAtASignal) {
  const testing::StoppedWriter writer(db);
  const testing::Finished late = testing::run(exec_command("", {"--timeout", "20ms"}));
  EXPECT_EQ(late.exit_code, 1);
  EXPECT_TRUE(holds(late.err, "gave up waiting for another writer")) << late.err;

  // Standard error is read as the output here.
  std::vector<std::string> words = exec_command("");
  words.insert(words.begin(), {"sh", "-c", R"(exec "$@" 2>&1)", "sh"});
  testing::Process waiting(words);
  EXPECT_EQ(waiting.read_line(), "wakedb-autoscale: waiting for another writer");
  waiting.signal(SIGTERM);
  const testing::Finished ended = waiting.wait();
  EXPECT_EQ(ended.exit_code, 1);
  EXPECT_TRUE(holds(ended.out, "gave up")) << ended.out;
}

}  // namespace
}  // namespace wakedb::autoscale
