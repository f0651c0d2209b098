#include <fmt/format.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <set>
#include <sstream>

#include "support/files.h"
#include "support/process.h"

namespace wakedb::testing {
namespace {

using Names = std::set<std::string>;

std::string path_of(const std::string& program) { return WAKEDB_PROGRAMS "/" + program; }

// The first word of each indented line of a help text, if it begins with `prefix`.
Names listed_in(const std::string& help, const std::string& prefix) {
  Names names;
  std::istringstream lines(help);
  for (std::string line; std::getline(lines, line) && !line.starts_with("Example");) {
    if (!line.starts_with("  " + prefix) || line[2] == ' ') continue;
    names.insert(line.substr(2, line.find_first_of(" .", 2) - 2));
  }
  return names;
}

class Completion : public ::testing::Test {
 protected:
  Completion() {
    for (const char* name : {"state", "my base"}) {
      const Finished made = run({path_of("wakedb"), "init", directory / name, "--schema", "-"},
                                R"(include "wakedb.fbs";
          table Task (stored: "tasks", primary_key: "id", index: "by_owner=owner") {
            id: int; owner: string;
          }
          table Project (stored: "projects", primary_key: "id") { id: int; })");
      EXPECT_EQ(made.exit_code, 0) << made.err;
    }
    write_file(directory / "some rows.csv", "");
  }

  // Presses the keys in an interactive bash, and returns what its command line then holds.
  std::string after(const std::string& keys) const {
    constexpr std::string_view setup = R"(PATH=$PROGRAMS:$PATH; cd
for name in wakedb wakedb-autoscale wakedb-firewall; do source <($name completion bash); done
bind -x '"\C-t": printf %s "$READLINE_LINE"; READLINE_LINE=exit'
)";
    // In a session of its own, bash leaves the terminal of whoever runs the tests alone.
    return run({"/usr/bin/setsid", "--wait", "bash", "--norc", "-i"},
               fmt::format("{}{}\x14\n", setup, keys),
               {.environment = {"HOME=" + directory.path(), "PROGRAMS=" + path_of(""),
                                "HISTFILE=", "INPUTRC=/dev/null", "TERM=dumb"}})
        .out;
  }

  // Alt-* inserts every completion.
  Names offered(const std::string& line, const std::string& beginning = "") const {
    std::istringstream words(after(line + beginning + "\x1b*").substr(line.size()));
    return {std::istream_iterator<std::string>(words), {}};
  }

  TempDirectory directory;
};

TEST_F(Completion, OffersEveryCommandAndOptionThatHelpLists) {
  for (const std::string program : {"wakedb", "wakedb-autoscale", "wakedb-firewall"}) {
    Names commands = listed_in(run({path_of(program), "--help"}).out, "");
    EXPECT_GE(commands.size(), 3U);
    EXPECT_EQ(offered(program + " help "), commands);
    for (const std::string& command : commands) {
      EXPECT_EQ(offered(fmt::format("{} {} ", program, command), "--"),
                listed_in(run({path_of(program), command, "--help"}).out, "--"))
          << program << ' ' << command;
    }
    commands.insert("help");
    EXPECT_EQ(offered(program + " "), commands);
  }
  EXPECT_EQ(after("wakedb --v\t"), "wakedb --version ");
  EXPECT_EQ(after("wakedb --json sca\t"), "wakedb --json scan ");
}

TEST_F(Completion, OffersAnOptionAgainOnlyIfItMayBeRepeated) {
  EXPECT_EQ(after("wakedb scan state tasks --li\t"), "wakedb scan state tasks --limit ");
  EXPECT_EQ(after("wakedb scan --limit=1 --li\t"), "wakedb scan --limit=1 --li");
  EXPECT_EQ(after("wakedb scan --eq 1 --e\t"), "wakedb scan --eq 1 --eq ");
  EXPECT_EQ(after("wakedb scan state tasks -- --li\t"), "wakedb scan state tasks -- --li");
}

TEST_F(Completion, OffersDirectoriesForADatabaseAndFilesForAFile) {
  EXPECT_EQ(after("wakedb stats s\t"), "wakedb stats state/");
  EXPECT_EQ(after("wakedb replay state --into m\t"), R"(wakedb replay state --into my\ base/)");
  EXPECT_EQ(after("wakedb apply state so\t"), R"(wakedb apply state some\ rows.csv )");
  EXPECT_EQ(after("wakedb init --schema=so\t"), R"(wakedb init --schema=some\ rows.csv )");
  EXPECT_EQ(after("wakedb log state >so\t"), R"(wakedb log state >some\ rows.csv )");
  EXPECT_EQ(after("wakedb log state --actor so\t"), "wakedb log state --actor so");
}

TEST_F(Completion, OffersChoices) {
  EXPECT_EQ(offered("wakedb-firewall run state --mode "), (Names{"global", "instance"}));
  EXPECT_EQ(after("wakedb-firewall run --mode=g\t"), "wakedb-firewall run --mode=global ");
  EXPECT_EQ(offered("wakedb import --format "), (Names{"csv", "json"}));
  EXPECT_EQ(offered("wakedb import --decimal "), (Names{"comma", "point"}));
  EXPECT_EQ(offered("wakedb import --quoted-empty "), (Names{"absent", "text"}));
  EXPECT_EQ(after("wakedb completion \t"), "wakedb completion bash ");
}

TEST_F(Completion, OffersTablesAndIndexesHoweverTheDatabaseIsSpelled) {
  for (const std::string before : {"state", "~/state", R"(my\ base)", "'my base'", R"("my base"/)",
                                   "--eq a:b state", "--reverse state 2>errors"}) {
    EXPECT_EQ(offered("wakedb scan " + before + " "), (Names{"projects", "tasks"})) << before;
  }
  EXPECT_EQ(after("wakedb log state --table p\t"), "wakedb log state --table projects ");
  EXPECT_EQ(offered("wakedb scan state tasks --index "), Names{"by_owner"});
  // With the cursor moved back over " 7".
  EXPECT_EQ(after("wakedb get state t 7\x02\x02\t"), "wakedb get state tasks 7");
}

TEST_F(Completion, NeitherRunsWhatIsTypedNorCreatesADatabase) {
  for (const std::string database : {"missing", "$(mkdir ran)", "\"`mkdir ran`\""}) {
    const std::string line = "wakedb scan " + database + " ta";
    EXPECT_EQ(after(line + "\t"), line);
  }
  EXPECT_FALSE(std::filesystem::exists(directory / "missing"));
  EXPECT_FALSE(std::filesystem::exists(directory / "ran"));
}

TEST_F(Completion, AnotherShellIsWrongUsage) {
  const Finished refused = run({path_of("wakedb"), "completion", "zsh"});
  EXPECT_EQ(refused.exit_code, 2);
  EXPECT_EQ(refused.out, "");
}

}  // namespace
}  // namespace wakedb::testing
