#include <gtest/gtest.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>

#include "site.h"
#include "support/process.h"
#include "support/stopped_writer.h"

namespace wakedb::firewall {
namespace {

using testing::Finished;
using testing::read_file;
using testing::write_file;

// A target is a file beside the program, with a port a line.
constexpr std::string_view provider_script = R"(#!/bin/sh
verb=$1 file=${0%/*}/$2
echo "$1 $2" >> "$0.calls"
shift 2
[ -e "$file" ] || exit 3
[ -e "$file.hangs" ] && exec sleep 1000
[ -e "$file.fails" ] && { echo "quota exceeded" >&2; exit 1; }
[ $verb = close ] && [ -e "$file.slow" ] && rm "$file.slow" && sleep 1
case $verb in
  list) exec cat "$file" ;;
  open) printf '%s\n' "$@" | cat "$file" - | sort -n > "$file.new" ;;
  close) printf '%s\n' "$@" | grep -vxFf - "$file" > "$file.new" ;;
esac
mv "$file.new" "$file"
)";

bool has(const std::string& text, std::string_view part) { return text.find(part) != text.npos; }

class FirewallProgram : public ::testing::Test, public Site {
 protected:
  FirewallProgram() {
    install(directory / "provider");
    write_file(directory / "i-0", "22/tcp\n");
    host("0", {"80/tcp"});
  }

  static void install(const std::string& path) {
    write_file(path, provider_script);
    ::chmod(path.c_str(), 0700);
  }
  std::vector<std::string> command(const std::vector<std::string>& more) const {
    std::vector<std::string> words{WAKEDB_FIREWALL,
                                   "run",
                                   db.path(),
                                   "--mode",
                                   "instance",
                                   "--provider",
                                   "exec:" + directory / "provider"};
    words.insert(words.end(), more.begin(), more.end());
    return words;
  }
  std::string ports(std::string_view target) const { return read_file(directory / target); }
  bool comes_to(std::string_view target, std::string_view expected) const {
    return eventually([&] { return ports(target) == expected; });
  }
};

TEST_F(FirewallProgram, PrintsASchemaThatMakesItsDatabase) {
  const Schema printed = Schema::parse(testing::run({WAKEDB_FIREWALL, "schema"}).out);
  EXPECT_EQ(printed.tables().size(), 3U);
  EXPECT_NO_THROW(Database::open(db.path(), printed));
}

TEST_F(FirewallProgram, OnceAppliesAllAndSkipsAnUnknownInstance) {
  host("lost", {"80/tcp"});
  for (int start = 0; start < 2; ++start) {
    write_file(directory / "i-0", "22/tcp\n");
    const Finished finished = testing::run(command({"--once"}));
    EXPECT_EQ(finished.exit_code, 0) << finished.err;
    EXPECT_TRUE(has(finished.err, "i-0: closed 22/tcp\n")) << finished.err;
    EXPECT_TRUE(has(finished.err, "i-0: opened 80/tcp\n")) << finished.err;
    EXPECT_TRUE(has(finished.err, "i-lost: skipped")) << finished.err;
    EXPECT_EQ(ports("i-0"), "80/tcp\n");
  }
  const Snapshot snapshot = db.snapshot();
  EXPECT_EQ(snapshot.consumer_position("firewall").value().revision, db.revision());
}

TEST_F(FirewallProgram, WaitAndConsumersFollowItThoughAnInstanceIsUnknown) {
  host("lost", {"80/tcp"});
  testing::Process program(command({}));
  for (const std::string port : {"81/tcp", "82/tcp"}) {
    host("0", {port});
    const Finished waited = testing::run({WAKEDB_PROGRAM, "wait", db.path(), "firewall"});
    EXPECT_EQ(waited.exit_code, 0) << waited.err;
    EXPECT_EQ(ports("i-0"), port + "\n");
  }
  const std::string listed = testing::run({WAKEDB_PROGRAM, "consumers", db.path()}).out;
  for (const char* part : {R"("name":"firewall")", R"("lag":0,)", R"("active":true)",
                           R"("requeued":1,"failures":[])"}) {
    EXPECT_TRUE(has(listed, part)) << listed;
  }
}

TEST_F(FirewallProgram, ASuccessorListsOnlyAfterAKilledPredecessorsCallHasEnded) {
  write_file(directory / "i-0.slow", "");
  testing::Process killed(command({}));
  ASSERT_TRUE(eventually([&] { return ::access((directory / "i-0.slow").c_str(), F_OK) != 0; }));
  killed.signal(SIGKILL);
  killed.wait();
  host("0", {"22/tcp"});
  EXPECT_EQ(testing::run(command({"--once"})).exit_code, 0);
  EXPECT_EQ(ports("provider.calls"), "list i-0\nclose i-0\nlist i-0\nopen i-0\n");
  EXPECT_EQ(ports("i-0"), "22/tcp\n");
}

TEST_F(FirewallProgram, OnceNamesTheTargetsThatFailed) {
  for (const char* id : {"1", "2", "3"}) host(id, {"80/tcp"});
  for (const char* file : {"i-1", "i-1.fails", "i-2", "i-2.hangs"})
    write_file(directory / file, "");
  write_file(directory / "i-3", "<html>\n");
  const Finished finished = testing::run(command({"--once", "--timeout", "2000ms"}));
  EXPECT_EQ(finished.exit_code, 1);
  EXPECT_TRUE(finished.err.ends_with("targets failed: \"i-1\", \"i-2\", \"i-3\"\n"))
      << finished.err;
  for (const char* reason : {"quota exceeded", "did not finish", "\"<html>\", not a port"}) {
    EXPECT_TRUE(has(finished.err, reason)) << finished.err;
  }
  EXPECT_EQ(ports("i-0"), "80/tcp\n");
}

TEST_F(FirewallProgram, ALongListOfPortsIsSplit) {
  std::vector<std::string> many;
  std::string expected;
  for (int number = 1000; number < 3500; ++number) {
    expected += many.emplace_back(std::to_string(number) + "/tcp") + "\n";
  }
  host("0", many);
  EXPECT_EQ(testing::run(command({"--once"})).exit_code, 0);
  EXPECT_EQ(ports("i-0"), expected);
  EXPECT_EQ(ports("provider.calls"), "list i-0\nclose i-0\nopen i-0\nopen i-0\nopen i-0\n");
}

TEST_F(FirewallProgram, ADryRunChangesNeitherProviderNorDatabase) {
  const Finished finished = testing::run(command({"--once", "--dry-run"}));
  EXPECT_EQ(finished.exit_code, 0) << finished.err;
  EXPECT_TRUE(has(finished.err, "i-0: would close 22/tcp\n")) << finished.err;
  EXPECT_TRUE(has(finished.err, "i-0: would open 80/tcp\n")) << finished.err;
  EXPECT_EQ(ports("provider.calls"), "list i-0\n");
  EXPECT_TRUE(db.snapshot().consumers().empty());
}

TEST_F(FirewallProgram, FollowsChangesAndStopsOnSigtermThoughAProviderHangs) {
  host("1", {"80/tcp"});
  for (const char* file : {"i-1", "i-1.hangs"}) write_file(directory / file, "");
  testing::Process program(command({"--timeout", "15m"}));
  ASSERT_TRUE(comes_to("i-0", "80/tcp\n"));
  host("0", {"80/tcp", "443/tcp"});
  EXPECT_TRUE(comes_to("i-0", "80/tcp\n443/tcp\n"));
  program.signal(SIGTERM);
  EXPECT_EQ(program.wait().exit_code, 0);
  EXPECT_EQ(ports("i-0"), "80/tcp\n443/tcp\n");
}

TEST_F(FirewallProgram, TakesNewSettingsAndKeepsTheOldOnesIfTheyAreInvalid) {
  const std::string settings = directory / "settings";
  write_file(settings, "provider = exec:" + directory / "provider");
  // The shell only joins the log to the output, which can be read line by line.
  testing::Process program({"/bin/sh", "-c", "exec \"$@\" 2>&1", "sh", WAKEDB_FIREWALL, "run",
                            db.path(), "--mode", "instance", "--settings", settings});
  const auto await = [&](std::string_view part) {
    while (!has(program.read_line().value(), part)) continue;
  };
  await("opened 80/tcp");

  write_file(settings, "provider = exec:./missing\n");
  program.signal(SIGHUP);
  await("keeping the old settings");
  host("0", {"81/tcp"});
  await("opened 81/tcp");
  EXPECT_EQ(ports("i-0"), "81/tcp\n");

  ::mkdir((directory / "other").c_str(), 0700);
  install(directory / "other/provider");
  write_file(directory / "other/i-0", "");
  write_file(settings, "provider = exec:" + directory / "other/provider");
  EXPECT_TRUE(comes_to("other/i-0", "81/tcp\n"));
  program.signal(SIGTERM);
  EXPECT_EQ(program.wait().exit_code, 0);
}

TEST_F(FirewallProgram, AnOptionOverridesTheSettingsFileAndSaysSo) {
  const std::string settings = directory / "settings";
  write_file(settings, "provider = exec:false\ntimeout = 1m\n");
  const Finished finished =
      testing::run(command({"--once", "--settings", settings, "--timeout", "1m"}));
  EXPECT_EQ(finished.exit_code, 0) << finished.err;
  EXPECT_EQ(ports("i-0"), "80/tcp\n");
  EXPECT_TRUE(has(finished.err, "--provider overrides provider")) << finished.err;
  EXPECT_FALSE(has(finished.err, "--timeout overrides")) << finished.err;
}

TEST_F(FirewallProgram, WrongUsageIsExplained) {
  const std::vector<std::pair<std::vector<std::string>, std::string>> cases{
      {{"--mode", "both", "--provider", "exec:true"}, "instance or global"},
      {{"--mode", "global"}, "--provider is missing"},
      {{"--mode", "global", "--provider", "exec:"}, "nftables or exec:PROGRAM"},
      {{"--mode", "global", "--provider", "exec:true", "--port-range", "1-2"}, "only with"},
      {{"--mode", "global", "--provider", "exec:true", "--timeout", "0"}, "takes a duration"},
      {{"--mode", "global", "--provider", "exec:true", "--resync", "2d"}, "takes a duration"},
      {{"--mode", "global", "--provider", "exec:true", "--workers", "0"}, "from 1 to"}};
  for (auto [words, message] : cases) {
    words.insert(words.begin(), {WAKEDB_FIREWALL, "run", db.path(), "--once"});
    const Finished finished = testing::run(words);
    EXPECT_EQ(finished.exit_code, 2);
    EXPECT_TRUE(has(finished.err, message)) << finished.err;
  }
}

TEST_F(FirewallProgram, TheSettingsFileIsNotBlamedForAWrongOption) {
  const std::string settings = db.path() + "/good.conf";
  testing::write_file(settings, "provider = exec:true\n");
  for (const char* option : {"--provider", "--port-range", "--timeout"}) {
    const Finished finished = testing::run({WAKEDB_FIREWALL, "run", db.path(), "--once", "--mode",
                                            "global", "--settings", settings, option, "wrong"});
    EXPECT_EQ(finished.exit_code, 2) << option;
    EXPECT_TRUE(has(finished.err, "\"wrong\"")) << finished.err;
    EXPECT_FALSE(has(finished.err, settings)) << finished.err;
  }
}

TEST_F(FirewallProgram, BehindAStoppedWriterItGivesUpAtItsTimeoutOrAtASignal) {
  const testing::StoppedWriter writer(db.path());
  const testing::Finished late = testing::run(command({"--timeout", "20ms"}));
  EXPECT_EQ(late.exit_code, 1);
  EXPECT_TRUE(has(late.err, "gave up waiting for another writer")) << late.err;

  // Standard error is read as the output here.
  std::vector<std::string> words = command({"--once"});
  words.insert(words.begin(), {"sh", "-c", R"(exec "$@" 2>&1)", "sh"});
  testing::Process waiting(words);
  EXPECT_EQ(waiting.read_line(), "wakedb-firewall: waiting for another writer");
  waiting.signal(SIGTERM);
  const testing::Finished ended = waiting.wait();
  EXPECT_EQ(ended.exit_code, 1);
  EXPECT_TRUE(has(ended.out, "gave up")) << ended.out;
}

}  // namespace
}  // namespace wakedb::firewall
