// Each test runs in a child process with a network namespace of its own, and checks that it has one
// before it starts any program.

#include <gtest/gtest.h>
#include <netinet/in.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <filesystem>

#include "site.h"
#include "support/child.h"
#include "support/page.h"
#include "support/process.h"

namespace wakedb::firewall {
namespace {

using testing::require;
using Words = std::vector<std::string>;

ino_t network_namespace() {
  struct stat status{};
  require(::stat("/proc/self/ns/net", &status) == 0, "cannot identify the network namespace");
  return status.st_ino;
}

std::string output_of(const Words& words) {
  Words command = words;
  command.insert(command.begin(), "/usr/bin/env");
  const testing::Finished finished =
      testing::run(command, {}, {.environment = {"PATH=/usr/sbin:/usr/bin:/sbin:/bin"}});
  require(finished.exit_code == 0, finished.err.c_str());
  return finished.out;
}

void in_own_network(void (*body)()) {
  const auto enter = [machines = network_namespace()] {
    require(testing::enter_own_network_namespace(), "cannot make a network namespace");
    require(network_namespace() != machines, "still in the machine's network namespace");
  };
  if (testing::Child(enter).wait() != 0) {
    const char* ci = std::getenv("CI");
    ASSERT_STRNE(ci, "true") << "this test must run in CI, and needs network namespaces";
    GTEST_SKIP() << "this machine forbids network namespaces";
  }
  testing::Child child([&] {
    enter();
    output_of({"ip", "link", "set", "lo", "up"});
    body();
  });
  EXPECT_EQ(child.wait(), 0);
}

class Socket {
 public:
  explicit Socket(int type = SOCK_STREAM) : number_(::socket(AF_INET, type | SOCK_CLOEXEC, 0)) {}
  ~Socket() { ::close(number_); }
  Socket(const Socket&) = delete;
  Socket& operator=(const Socket&) = delete;

  void serve(std::uint16_t port) const {
    require(at(::bind, port), "cannot bind");
    ::listen(number_, SOMAXCONN);
  }
  bool connect(std::uint16_t port) const { return at(::connect, port); }
  bool send() const { return ::send(number_, "x", 1, MSG_NOSIGNAL) == 1; }

  // Whether a byte that is sent now reaches `receiver`, rather than bringing back an error.
  bool reaches(int receiver) const {
    std::array<pollfd, 2> watched{{{receiver, POLLIN, 0}, {number_, 0, 0}}};
    char byte = 0;
    return send() && ::poll(watched.data(), watched.size(), 30'000) > 0 &&
           ::recv(receiver, &byte, 1, MSG_DONTWAIT) == 1;
  }
  int number() const { return number_; }

 private:
  bool at(int (*call)(int, const sockaddr*, socklen_t), std::uint16_t port) const {
    const sockaddr_in address{AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}, {}};
    return call(number_, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0;
  }

  int number_;
};

bool connects(std::uint16_t port) { return Socket().connect(port); }

// Servers on 8080 and 8081, inside the range of these tests, and on 22, outside it.
struct Host : Site {
  Host() {
    servers[0].serve(8080);
    servers[1].serve(8081);
    servers[2].serve(22);
    host("0", {"8080/tcp"});
  }

  Words command(const Words& more) const {
    Words words{WAKEDB_FIREWALL, "run", db.path(), "--provider", "nftables"};
    words.insert(words.end(), more.begin(), more.end());
    return words;
  }
  testing::Finished once(const std::string& range = "8000-8999") const {
    return testing::run(command({"--mode", "global", "--port-range", range, "--once"}));
  }

  std::array<Socket, 3> servers;
};

TEST(Nftables, AConnectionSucceedsOnlyWhileItsServiceIsExposed) {
  in_own_network([] {
    output_of({"nft", "add table inet other; add chain inet other kept"});
    const std::string other = output_of({"nft", "-a", "list table inet other"});
    const Host site;
    site.host("1", {"8081/tcp"});
    testing::Process program(
        site.command({"--mode", "instance", "--instance", "i-0", "--port-range", "8000-8999"}));
    require(eventually([] { return !connects(8081); }), "another instance's port is open");
    for (const bool exposed : {true, false, true, false}) {
      site.expose(exposed);
      require(eventually([&] { return connects(8080) == exposed; }), "8080 did not follow");
      require(connects(22), "a port outside the range was closed");
    }
    program.signal(SIGTERM);
    require(program.wait().exit_code == 0, "it did not stop cleanly");
    require(!connects(8080), "stopping opened a port");
    require(output_of({"nft", "-a", "list table inet other"}) == other, "another table changed");
  });
}

TEST(Nftables, EstablishedConnectionsAndRepliesStillPass) {
  in_own_network([] {
    const Host site;
    const Socket older;
    require(older.connect(8081), "cannot connect before there are rules");
    const int accepted = ::accept4(site.servers[1].number(), nullptr, nullptr, SOCK_CLOEXEC);
    site.host("0", {"8080/tcp", "53/udp"});
    // The range takes in the ports that outgoing connections come from.
    require(site.once("1-65535").exit_code == 0, "it failed");
    require(!connects(8081) && connects(8080), "the ports are wrong");
    require(older.reaches(accepted), "a connection older than the table was cut");

    const Socket dns(SOCK_DGRAM);
    const Socket client(SOCK_DGRAM);
    const Socket stranger(SOCK_DGRAM);
    dns.serve(53);
    client.serve(8080);
    require(stranger.connect(8080) && !stranger.reaches(client.number()), "8080/udp is open");
    require(client.connect(53) && client.reaches(dns.number()), "53/udp is closed");
    require(dns.connect(8080) && dns.reaches(client.number()), "a reply was refused");
  });
}

TEST(Nftables, AWantedPortOutsideTheRangeIsReportedAndLeftAlone) {
  in_own_network([] {
    const Host site;
    site.host("0", {"8080/tcp", "22/tcp"});
    const testing::Finished finished = site.once();
    require(finished.exit_code == 1, "it did not fail");
    require(finished.err.find("skipped 22/tcp, outside") != std::string::npos,
            finished.err.c_str());
    require(connects(22) && connects(8080) && !connects(8081), "the ports are wrong");
  });
}

TEST(Nftables, ARestartOrADryRunChangesNothing) {
  in_own_network([] {
    const Host site;
    Words many;
    for (int port = 8100; port < 8400; ++port) many.push_back(std::to_string(port) + "/udp");
    site.host("1", many);
    output_of(
        site.command({"--mode", "global", "--port-range", "8000-8999", "--once", "--dry-run"}));
    require(output_of({"nft", "list ruleset"}).empty(), "a dry run made a table");
    require(site.once().exit_code == 0, "it failed");
    const std::string rules = output_of({"nft", "-a", "list ruleset"});
    require(site.once().err.empty(), "a restart found something to do");
    require(output_of({"nft", "-a", "list ruleset"}) == rules, "a restart changed the table");
  });
}

TEST(Nftables, ADamagedTableAndAChangedRangeArePutRight) {
  in_own_network([] {
    const Host site;
    const std::string settings = site.directory / "settings";
    testing::write_file(settings, "port-range = 8000-8999\n");
    testing::Process program(
        site.command({"--mode", "global", "--settings", settings, "--resync", "250ms"}));
    const auto is_right = [] { return !connects(8081) && connects(8080); };
    require(eventually(is_right), "the ports are wrong");
    for (const char* damage : {"delete table inet wakedb", "flush chain inet wakedb input",
                               "insert rule inet wakedb input accept"}) {
      output_of({"nft", damage});
      require(eventually(is_right), damage);
    }
    testing::write_file(settings, "Provider = NFTables\nport-range = 8080\n");
    program.signal(SIGHUP);
    require(eventually([] { return connects(8081); }), "the old range is still guarded");
    site.expose(false);
    require(eventually([] { return !connects(8080); }), "the new range is not guarded");
  });
}

TEST(Nftables, EachEditIsUndoneOnceAndAnIntactTableIsLeftAlone) {
  in_own_network([] {
    const Host site;
    for (const char* range : {"8000-8999", "8080"}) {
      require(site.once(range).exit_code == 0, "it failed");
      const std::string intact = output_of({"nft", "list ruleset"});
      for (const char* edit :
           {"add table inet wakedb { flags dormant; }",
            "add chain inet wakedb input { policy drop; }", "add chain inet wakedb another",
            "add rule inet wakedb input drop", "add element inet wakedb open_tcp { 0 }",
            "add element inet wakedb open_udp { 8080 }",
            "add element inet wakedb open_tcp { 8081 comment \"mine\" }"}) {
        output_of({"nft", edit});
        const testing::Finished repair = site.once(range);
        require(repair.exit_code == 0, repair.err.c_str());
        require(output_of({"nft", "list ruleset"}) == intact, edit);
        require(site.once(range).err.empty(), "it found fault with an intact table");
      }
    }
  });
}

TEST(Nftables, TheExamplesOfTheManualWork) {
  in_own_network([] {
    const testing::Page page = testing::read_page("docs/firewaller.md");
    const testing::TempDirectory directory;
    std::filesystem::current_path(directory.path());
    const std::string programs = std::filesystem::path(WAKEDB_FIREWALL).parent_path();
    const testing::Finished tried = testing::run({"/bin/sh", "-ec", page.first_block("sh")}, {},
                                                 {.environment = {"PATH=" + programs}});
    require(tried.exit_code == 0, tried.err.c_str());
    for (const char* line : {"global: would install the rules", "global: would open 8080/tcp"}) {
      require(page.text.find(line) != page.text.npos && tried.err.find(line) != tried.err.npos,
              line);
    }

    testing::write_file("settings", page.first_block("ini"));
    output_of(
        {WAKEDB_FIREWALL, "run", "state", "--mode", "global", "--settings", "settings", "--once"});
    const std::string rules = output_of({"nft", "list ruleset"});
    require(rules.find("8000-8999") != rules.npos && rules.find("{ 8080 }") != rules.npos,
            rules.c_str());
  });
}

TEST(Nftables, ItNeedsARangeAndAnInstance) {
  in_own_network([] {
    const Host site;
    for (const Words& words :
         {Words{"--mode", "global"}, Words{"--mode", "global", "--port-range", "9000-8000"},
          Words{"--mode", "global", "--port-range", "1-2 accept"},
          Words{"--mode", "instance", "--port-range", "8000-8999"}}) {
      require(testing::run(site.command(words)).exit_code == 2, words.back().c_str());
    }
    require(output_of({"nft", "list ruleset"}).empty(), "it made a table");
  });
}

}  // namespace
}  // namespace wakedb::firewall
