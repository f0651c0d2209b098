#include <gtest/gtest.h>
#include <sys/stat.h>

#include <algorithm>
#include <csignal>
#include <future>
#include <random>
#include <thread>

#include "exec_servers.h"
#include "haproxy.h"
#include "local_servers.h"
#include "program/arguments.h"
#include "program/run_process.h"
#include "settings.h"
#include "site.h"
#include "socket.h"
#include "support/child.h"
#include "support/seed.h"
#include "words.h"

namespace wakedb::autoscale {
namespace {

using namespace std::chrono_literals;

template <typename Action>
::testing::AssertionResult fails_with(std::string_view words, const Action& action) {
  try {
    action();
  } catch (const std::exception& error) {
    if (std::string_view(error.what()).find(words) != std::string_view::npos) {
      return ::testing::AssertionSuccess();
    }
    return ::testing::AssertionFailure() << "it threw " << error.what();
  }
  return ::testing::AssertionFailure() << "it threw nothing";
}

class Providers : public ::testing::Test {
 protected:
  LocalServers local() const {
    return {site.servers(),
            {{"http", {{http_server_program, "{address}", "{port}"}, site.port()}},
             {"stubborn", {{http_server_program, "{address}", "{port}", "stubborn"}, site.port()}},
             {"mute", {{program::check_runnable("sleep"), "100"}, site.port()}},
             {"brief", {{program::check_runnable("echo"), "{id} of {group}; $HOME"}, site.port()}},
             {"missing", {{site / "missing"}, site.port()}}},
            50ms};
  }
  bool becomes(ServerState state) const {
    return eventually([&] { return local().list("web").at(0).state == state; });
  }

  Site site;
};

TEST_F(Providers, ALocalServerIsMadeOnceFoundAgainAndRemoved) {
  local().create("web", "a", "stubborn");
  local().create("web", "a", "stubborn");
  EXPECT_TRUE(becomes(ServerState::active));
  EXPECT_EQ(site.processes("web").size(), 1);
  EXPECT_EQ(local().groups(), std::vector<std::string>{"web"});
  const std::string address = local().list("web").at(0).address;
  EXPECT_EQ(http_get(address, site.port()), address);

  local().remove("web", "a");
  local().remove("web", "a");
  EXPECT_TRUE(local().groups().empty());
  EXPECT_TRUE(eventually([&] { return !accepts_connections(address, site.port()); }));
}

TEST_F(Providers, ALocalServerIsBuildingUntilItListensAndFailedOnceItDies) {
  local().create("web", "a", "mute");
  EXPECT_EQ(local().list("web").at(0).state, ServerState::build);
  ::kill(site.processes("web").at(0), SIGKILL);
  EXPECT_TRUE(becomes(ServerState::error));
  local().create("web", "a", "mute");
  EXPECT_TRUE(site.processes("web").empty());
}

TEST_F(Providers, WhatALocalServerStartedEndsWithItThoughItDiedFirst) {
  // The script's child serves, from a session of its own, and ignores SIGTERM.
  const std::string script = R"(setsid "$0" "$@" stubborn & wait)";
  LocalServers servers(
      site.servers(),
      {{"script",
        {{"/bin/sh", "-c", script, http_server_program, "{address}", "{port}"}, site.port()}}},
      50ms);
  for (const char* group : {"web", "crashed", "kept"}) {
    servers.create(group, "a", "script");
    ASSERT_TRUE(eventually([&] { return servers.list(group).at(0).state == ServerState::active; }));
  }
  const std::string kept = servers.list("kept").at(0).address;
  ::kill(site.processes("crashed").at(0), SIGKILL);
  ASSERT_TRUE(eventually([&] { return site.processes("crashed").empty(); }));
  for (const char* group : {"web", "crashed"}) {
    const std::string address = servers.list(group).at(0).address;
    EXPECT_EQ(http_get(address, site.port()), address);
    servers.remove(group, "a");
    EXPECT_TRUE(eventually([&] { return !accepts_connections(address, site.port()); })) << group;
  }
  EXPECT_EQ(http_get(kept, site.port()), kept);
}

TEST_F(Providers, ALocalCommandMeetsNoShellAndAFailuresOutputIsKept) {
  local().create("web", "a", "brief");
  EXPECT_TRUE(becomes(ServerState::error));
  local().remove("web", "a");
  EXPECT_EQ(testing::read_file(site.servers() + "/web/last-failure.txt"), "a of web; $HOME\n");
  EXPECT_TRUE(fails_with("No such file", [&] { local().create("web", "b", "missing"); }));
  EXPECT_THROW(local().check("other"), Refusal);
}

TEST_F(Providers, AKillDuringALocalCreationNeverDoublesTheServer) {
  std::mt19937_64 random(testing::seed());
  for (int round = 0; round < testing::rounds(40, 1000); ++round) {
    testing::Child creator([&] { local().create("web", "a", "mute"); });
    std::this_thread::sleep_for(std::chrono::microseconds(random() % 4000));
    creator.kill();
    local().create("web", "a", "mute");
    ASSERT_TRUE(eventually([&] { return !local().list("web").empty(); }));
    ASSERT_EQ(local().list("web").size(), 1);
    ASSERT_EQ(site.processes("web").size(), 1);
    local().remove("web", "a");
    ASSERT_TRUE(site.processes("web").empty());
  }
}

TEST_F(Providers, AnExecProgramsFailuresAndNonsenseAreErrors) {
  const auto program = [&](const std::string& body, std::chrono::milliseconds timeout = 1min) {
    testing::write_file(site / "cloud", "#!/bin/sh\n" + body + "\n");
    ::chmod((site / "cloud").c_str(), 0700);
    return ExecServers(site / "cloud", timeout);
  };
  const auto reports = program(R"(printf 'a build\r\n\n b\tactive  ::1')").list("web");
  ASSERT_EQ(reports.size(), 2);
  EXPECT_EQ(reports[0].state, ServerState::build);
  EXPECT_EQ(reports[1].address, "::1");
  EXPECT_TRUE(fails_with("a running", [&] { program("echo a running").list("web"); }));
  EXPECT_TRUE(fails_with("../x", [&] { program("echo ../x").groups(); }));
  EXPECT_TRUE(fails_with("create web a v1",
                         [&] { program(R"(echo "$@" >&2; exit 1)").create("web", "a", "v1"); }));
  EXPECT_THROW(program("exec sleep 100", 20ms).remove("web", "a"), Error);
}

TEST_F(Providers, HaProxyNodesAreAddedChangedAndRemoved) {
  site.start_haproxy();
  HaProxy haproxy(site.socket(), 30s);
  EXPECT_TRUE(haproxy.list("absent").empty());
  EXPECT_TRUE(fails_with("No such backend", [&] { haproxy.add("127.0.0.2", {"absent", 80}); }));
  EXPECT_THROW(haproxy.check({"web", 80, 257}), Refusal);
  for (const char* address : {"127.0.0.2", "::1"}) {
    haproxy.add(address, {"web", site.port(), 3, Condition::draining});
    EXPECT_EQ(haproxy.list("web").at(0).condition, Condition::draining);
    for (const auto condition : {Condition::enabled, Condition::disabled, Condition::draining,
                                 Condition::enabled, Condition::draining}) {
      const auto weight = static_cast<std::uint16_t>(condition);
      haproxy.change(haproxy.list("web").at(0), weight, condition);
      const Node node = haproxy.list("web").at(0);
      EXPECT_EQ(std::tie(node.address, node.port, node.weight, node.condition, node.connections),
                std::tuple(address, site.port(), weight, condition, 0));
    }
    haproxy.remove(haproxy.list("web").at(0));
    EXPECT_TRUE(haproxy.list("web").empty());
  }
  EXPECT_TRUE(fails_with("lb must be", [&] { haproxy.list("web; help"); }));
  EXPECT_TRUE(fails_with("not a name", [&] { haproxy.add("127.0.0.2", {"web; help", 80}); }));
  EXPECT_TRUE(fails_with("not an IP", [&] { haproxy.add("127.0.0.2; help", {"web", 80}); }));
}

TEST(HaProxyAdminState, OnlyTheFlagsForMaintenanceDisableANode) {
  for (const std::uint64_t history : {0x00U, 0x04U, 0x40U, 0x44U}) {
    EXPECT_EQ(condition_of_admin_state(history), Condition::enabled);
    for (const std::uint64_t drain : {0x08U, 0x10U}) {
      EXPECT_EQ(condition_of_admin_state(history | drain), Condition::draining);
    }
    for (const std::uint64_t maintenance : {0x01U, 0x02U, 0x20U, 0x09U}) {
      EXPECT_EQ(condition_of_admin_state(history | maintenance), Condition::disabled);
    }
  }
}

TEST_F(Providers, HaProxyGetsTheServerOptionsOfTheSettings) {
  site.start_haproxy();
  const auto balancers = [&](const std::string& lines) {
    const std::string text = "haproxy-socket = " + site.socket() + "\n" + lines;
    return make_configuration(ProviderChoice::parse("exec:true"),
                              program::parse_settings(text, setting_names()))
        .balancers;
  };
  // A column of the only server's state.
  const auto state = [&](std::string_view column) {
    const std::string reply = ask_unix_socket(site.socket(), "show servers state web\n", 30s);
    const auto lines = words_by_line(reply);
    const auto place = std::ranges::find(lines.at(1), column) - lines[1].begin() - 1;
    return std::string(lines.at(2).at(static_cast<std::size_t>(place)));
  };
  const std::string tls = "haproxy-options = ssl  verify \"none\"\n";
  for (const auto& [lines, uses_ssl] : std::vector<std::pair<std::string, std::string>>{
           {"", "0"},
           {tls, "1"},
           {tls + "haproxy-options.other =", "1"},
           {tls + "HAProxy_Options.web = maxconn 5", "0"},
           {tls + "haproxy-options.web =", "0"}}) {
    const auto haproxy = balancers(lines);
    haproxy->add("127.0.0.2", {"web", site.port()});
    EXPECT_EQ(state("srv_use_ssl"), uses_ssl) << lines;
    // Adding a check to the settings does not upset a server that has none.
    balancers("haproxy-options = check")
        ->change(haproxy->list("web").at(0), 1, Condition::draining);
    haproxy->remove(haproxy->list("web").at(0));
  }

  EXPECT_TRUE(fails_with("unknown keyword 'sssl'", [&] {
    balancers("haproxy-options = sssl")->add("127.0.0.2", {"web", site.port()});
  }));

  // Nothing listens there, so a check that runs takes it out of service.
  const auto checking = balancers("haproxy-options = check inter 10ms");
  checking->add("127.0.0.2", {"web", site.port()});
  EXPECT_TRUE(eventually([&] { return state("srv_op_state") == "0"; }));
  EXPECT_EQ(checking->list("web").at(0).condition, Condition::enabled);
  checking->remove(checking->list("web").at(0));
  EXPECT_TRUE(checking->list("web").empty());
}

TEST(AutoscaleSettings, ServerOptionsCannotEndTheirCommand) {
  EXPECT_EQ(ServerOptions("ssl\tsni 'str(a.example)'\u00A0alpn h2,http/1.1").words(),
            " ssl sni str(a.example) alpn h2,http/1.1");
  for (const char* text : {"ssl; help", "ssl;help", "ssl ';' help", "ssl\nhelp", "'ssl\rhelp'",
                           "ssl \\", "ssl <<", "ssl <<END", "sni 'a b'", "ssl '' check"}) {
    EXPECT_TRUE(fails_with("cannot be sent", [&] { ServerOptions{text}; })) << text;
  }
  std::string most;
  for (int word = 0; word < 50; ++word) most += " ssl";
  EXPECT_EQ(ServerOptions(most).words(), most);
  EXPECT_TRUE(fails_with("limit of 50", [&] { ServerOptions{most + " ssl"}; }));
}

TEST_F(Providers, RemovingANodeThatHaProxyHasForgottenSucceeds) {
  site.start_haproxy();
  HaProxy haproxy(site.socket(), 30s);
  haproxy.add("127.0.0.2", {"web", site.port()});
  const Node node = haproxy.list("web").at(0);
  haproxy.remove(node);
  ASSERT_TRUE(haproxy.list("web").empty());
  EXPECT_NO_THROW(haproxy.remove(node));
}

TEST_F(Providers, HaProxyCountsAConnectionAndRemovalCutsIt) {
  site.start_haproxy();
  HaProxy haproxy(site.socket(), 30s);
  local().create("web", "a", "http");
  ASSERT_TRUE(becomes(ServerState::active));
  haproxy.add(local().list("web").at(0).address, {"web", site.port()});
  ::kill(site.processes("web").at(0), SIGSTOP);
  auto request = std::async(std::launch::async, [&] { return site.get(); });
  EXPECT_TRUE(eventually([&] { return haproxy.list("web").at(0).connections == 1; }));
  haproxy.remove(haproxy.list("web").at(0));
  EXPECT_TRUE(haproxy.list("web").empty());
  EXPECT_EQ(request.get(), std::nullopt);
}

TEST(AutoscaleSettings, ACommandIsCutIntoWords) {
  EXPECT_EQ(command_words(R"( run  "a b" --c='d "e"' '' \n)"),
            (std::vector<std::string>{"run", "a b", "--c=d \"e\"", "", "\\n"}));
  EXPECT_EQ(command_words("run\u00A0'x\u00A0y'"), (std::vector<std::string>{"run", "x\u00A0y"}));
}

TEST(AutoscaleSettings, CaseMattersInAProvidersPathButNotInItsKind) {
  const ProviderChoice local = ProviderChoice::parse("LOCAL:My:Servers");
  EXPECT_EQ(local.kind, ProviderChoice::Kind::local);
  EXPECT_EQ(local.path, "My:Servers");
  EXPECT_EQ(ProviderChoice::parse("Exec:true").kind, ProviderChoice::Kind::exec);
  for (const char* text : {"", "local", "local:", "exec:", ":x", "locals:x"}) {
    EXPECT_THROW(ProviderChoice::parse(text), program::UsageError) << text;
  }
}

TEST(AutoscaleSettings, AMistakeIsRefusedByName) {
  const auto load = [](const std::string& text) {
    return make_configuration(ProviderChoice::parse("local:servers"),
                              program::parse_settings(text, setting_names()));
  };
  const std::string good = "Launch.Web_1 = sleep {address}\n";
  EXPECT_NO_THROW(load(good).servers->check("Web_1"));
  EXPECT_EQ(load(good + "poll = 7ms").poll, 7ms);
  EXPECT_EQ(load(good + "poll = 1.5\ntimeout = 2m\nstop_timeout = 1d").poll, 1500ms);
  const std::vector<std::pair<std::string, std::string>> cases{
      {"", "needs a launch.NAME"},
      {"launch. = x", "unknown setting"},
      {good + good, "launch.Web_1 is set twice"},
      {"launch.a = sleep 1", "needs {address}"},
      {"launch.a = sleep '{address}", "quote is not closed"},
      {"launch.a = no-such-program {address}", "launch.a: there is no program"},
      {"launch.a/b = sleep {address}", "the name must be"},
      {good + "port.Web_1 = 65536", "port.Web_1 is \"65536\""},
      {good + "port.web = 80", "no launch.web"},
      {good + "poll = 0", "poll takes a duration from 1ms"},
      {good + "timeout = 25h", "timeout takes a duration from 1ms to 1d, such as 30s, not \"25h\""},
      {good + "stop-timeout = soon", "stop-timeout takes a duration"},
      {good + "haproxy-socket =", "socket"},
      {good + "haproxy-options = ssl", "haproxy-options: it needs haproxy-socket"},
      {good + "haproxy-socket = s\nhaproxy-options = ssl; help",
       "haproxy-options: \"ssl;\" cannot"},
      {good + "haproxy-socket = s\nhaproxy-options.web = weight 3",
       "haproxy-options.web: \"weight\""},
      {good + "haproxy-socket = s\nhaproxy-options.a/b = ssl", "the name must be"}};
  for (const auto& entry : cases) EXPECT_TRUE(fails_with(entry.second, [&] { load(entry.first); }));
}

}  // namespace
}  // namespace wakedb::autoscale
