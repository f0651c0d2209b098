#include <gtest/gtest.h>
#include <sys/wait.h>

#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <span>
#include <stdexcept>
#include <string>

namespace {

namespace fs = std::filesystem;

constexpr const char* v1 = WAKEDB_AGENT_V1;
constexpr const char* v2 = WAKEDB_AGENT_V2;

class AgentTest : public testing::Test {
 protected:
  void SetUp() override {
    std::string pattern = testing::TempDir() + "wakedb-agent-XXXXXX";
    ASSERT_NE(mkdtemp(pattern.data()), nullptr);
    home_ = pattern;
    fs::current_path(home_);
    run(v1, "set ntp old.example ana install");
    run(v1, "set token abc ana enrol");
    run(v1, "apply etc");
  }

  void TearDown() override {
    fs::current_path(start_);
    fs::remove_all(home_);
  }

  /// What the program printed, to either stream.
  static std::string run(const char* program, const std::string& words, int expected_status = 0) {
    const std::string command = "'" + std::string(program) + "' state " + words + " 2>&1";
    std::string output;
    FILE* pipe = popen(command.c_str(), "r");
    if (pipe == nullptr) throw std::runtime_error("cannot run " + command);
    for (int byte = 0; (byte = std::fgetc(pipe)) != EOF;) output += static_cast<char>(byte);
    EXPECT_EQ(pclose(pipe), W_EXITCODE(expected_status, 0)) << words << ": " << output;
    return output;
  }

  static std::string contents(const char* path) {
    std::ifstream file(path);
    return {std::istreambuf_iterator<char>(file), {}};
  }

  static fs::perms mode(const char* path) { return fs::status(path).permissions(); }

  static void upgrade_and_protect_token() {
    EXPECT_EQ(run(v2, "upgrade"), "table desired, field owner_only is added\n");
    EXPECT_EQ(run(v2, "protect token bo review"), "revision 6: 1 changed\n");
    run(v2, "apply etc");
    EXPECT_EQ(mode("etc/token"), fs::perms(0600));
  }

 private:
  fs::path start_ = fs::current_path();
  fs::path home_;
};

TEST_F(AgentTest, FilesFollowTheSettings) {
  EXPECT_EQ(contents("etc/ntp"), "old.example");
  run(v1, "set ntp new.example bo move");
  EXPECT_EQ(run(v1, "status"), "ntp=new.example pending\ntoken=abc applied\n");
  run(v1, "unset token bo revoke");
  run(v1, "apply etc");
  EXPECT_EQ(run(v1, "status"), "ntp=new.example applied\n");
  EXPECT_EQ(contents("etc/ntp"), "new.example");
  EXPECT_FALSE(fs::exists("etc/token"));
}

TEST_F(AgentTest, DriftIsUndoneWithoutANewRevision) {
  std::ofstream("etc/ntp") << "edited";
  std::ofstream("etc/stray") << "stray";
  run(v1, "apply etc");
  EXPECT_EQ(contents("etc/ntp"), "old.example");
  EXPECT_FALSE(fs::exists("etc/stray"));
  EXPECT_EQ(run(v1, "restore 2 ana check"), "revision 4: 0 changed\n");
}

TEST_F(AgentTest, ANameCannotLeaveTheDirectory) {
  run(v1, "set ../outside x bo slip");
  EXPECT_EQ(run(v1, "apply etc", 1), "\"../outside\": not a file name\n");
  EXPECT_FALSE(fs::exists("outside"));
  run(v1, "unset ../outside bo undo");
  run(v1, "apply etc");
}

TEST_F(AgentTest, TheNewProgramNeedsAnUpgrade) {
  EXPECT_NE(run(v2, "status", 1).find("owner_only"), std::string::npos);
  run(v2, "upgrade");
  EXPECT_EQ(run(v2, "status"), "ntp=old.example applied\ntoken=abc applied\n");
}

TEST_F(AgentTest, TheOldProgramKeepsTheNewField) {
  upgrade_and_protect_token();
  run(v1, "set token xyz cy rotate");
  run(v1, "apply etc");
  EXPECT_EQ(contents("etc/token"), "xyz");
  EXPECT_EQ(mode("etc/token"), fs::perms(0600));

  fs::remove("etc/token");
  run(v2, "apply etc");
  EXPECT_EQ(mode("etc/token"), fs::perms(0600));
}

TEST_F(AgentTest, RestoreUndoesInsertsUpdatesAndDeletesAcrossTheUpgrade) {
  upgrade_and_protect_token();
  run(v2, "unset ntp bo tidy");
  run(v2, "set debug on bo trial");
  run(v2, "apply etc");
  EXPECT_EQ(run(v2, "restore 2 ana outage"), "revision 11: 3 changed\n");
  run(v2, "apply etc");
  EXPECT_EQ(contents("etc/ntp"), "old.example");
  EXPECT_EQ(mode("etc/token"), fs::perms(0644));
  EXPECT_FALSE(fs::exists("etc/debug"));
}

TEST_F(AgentTest, TheOldProgramRestoresTheNewField) {
  upgrade_and_protect_token();
  run(v1, "unset token cy slip");
  run(v1, "apply etc");
  run(v1, "restore 6 cy undo");
  run(v2, "apply etc");
  EXPECT_EQ(contents("etc/token"), "abc");
  EXPECT_EQ(mode("etc/token"), fs::perms(0600));
}

TEST_F(AgentTest, AuditSaysWhoWhenWhyAndWhatBefore) {
  upgrade_and_protect_token();
  std::string audit = run(v1, "audit token");
  for (auto at = audit.find(" at "); at != std::string::npos; at = audit.find(" at ", at + 1)) {
    for (char& letter : std::span(audit).subspan(at, audit.find(" by ", at) - at)) {
      if (letter >= '0' && letter <= '9') letter = '#';
    }
  }
  EXPECT_EQ(audit, R"(revision 2 at ####-##-##T##:##:##.######Z by "ana": "enrol"
  was nothing
  now {"name":"token","value":"abc"}
revision 6 at ####-##-##T##:##:##.######Z by "bo": "review"
  was {"name":"token","value":"abc","owner_only":false}
  now {"name":"token","value":"abc","owner_only":true}
)");
}

}  // namespace
