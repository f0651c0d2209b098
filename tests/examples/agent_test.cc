#include <gtest/gtest.h>
#include <wakedb/admin.h>
#include <wakedb/database.h>
#include <wakedb/json.h>

#include <chrono>
#include <filesystem>
#include <span>
#include <sstream>
#include <string>
#include <vector>

#include "support/errors.h"
#include "support/files.h"
#include "support/manual_clock.h"
#include "support/process.h"

namespace wakedb::testing {
namespace {

namespace fs = std::filesystem;

constexpr const char* v1 = WAKEDB_PROGRAMS "/wakedb-agent-v1";
constexpr const char* v2 = WAKEDB_PROGRAMS "/wakedb-agent-v2";

class AgentTest : public ::testing::Test {
 protected:
  void SetUp() override {
    run(v1, "set ntp old.example ana install");
    run(v1, "set token abc ana enrol");
    run(v1, "apply etc");
  }

  /// What the program printed, to either stream. The word "etc" stands for the test's own.
  std::string run(const char* program, const std::string& words, int exit_code = 0) const {
    std::vector<std::string> arguments{program, path("state")};
    std::istringstream stream(words);
    for (std::string word; stream >> word;) arguments.push_back(word == "etc" ? path(word) : word);
    const Finished finished = testing::run(arguments);
    EXPECT_EQ(finished.exit_code, exit_code) << words << ": " << finished.err;
    return finished.out + finished.err;
  }

  std::string path(std::string_view name) const { return home_ / name; }
  std::string contents(std::string_view name) const { return read_file(path(name)); }
  fs::perms mode(std::string_view name) const { return fs::status(path(name)).permissions(); }

  void upgrade_and_protect_token() const {
    EXPECT_EQ(run(v2, "upgrade"), "table desired, field owner_only is added\n");
    EXPECT_EQ(run(v2, "protect token bo review"), "revision 6: 1 changed\n");
    run(v2, "apply etc");
    EXPECT_EQ(mode("etc/token"), fs::perms(0600));
  }

 private:
  TempDirectory home_;
};

TEST_F(AgentTest, FilesFollowTheSettings) {
  EXPECT_EQ(contents("etc/ntp"), "old.example");
  run(v1, "set ntp new.example bo move");
  EXPECT_EQ(run(v1, "status"), "ntp=new.example pending\ntoken=abc applied\n");
  run(v1, "unset token bo revoke");
  run(v1, "apply etc");
  EXPECT_EQ(run(v1, "status"), "ntp=new.example applied\n");
  EXPECT_EQ(contents("etc/ntp"), "new.example");
  EXPECT_FALSE(fs::exists(path("etc/token")));
}

TEST_F(AgentTest, DriftIsUndoneWithoutANewRevision) {
  write_file(path("etc/ntp"), "edited");
  write_file(path("etc/stray"), "stray");
  run(v1, "apply etc");
  EXPECT_EQ(contents("etc/ntp"), "old.example");
  EXPECT_FALSE(fs::exists(path("etc/stray")));
  EXPECT_EQ(run(v1, "restore 2 ana check"), "revision 4: 0 changed\n");
}

TEST_F(AgentTest, ANameCannotLeaveTheDirectory) {
  run(v1, "set ../outside x bo slip");
  // The library reports each attempt on standard error before the agent sums up.
  const std::string printed = run(v1, "apply etc", 1);
  EXPECT_TRUE(printed.starts_with("wakedb: ")) << printed;
  EXPECT_TRUE(printed.ends_with("(terminal): not a file name\n\"../outside\": not a file name\n"))
      << printed;
  EXPECT_FALSE(fs::exists(path("outside")));
  run(v1, "unset ../outside bo undo");
  run(v1, "apply etc");
}

TEST_F(AgentTest, ANameThatTheSystemWouldCutShortIsRefused) {
  const auto db = Database::open(path("state"));
  const Schema schema = db.schema();
  const RowBuffer setting =
      row_from_json(schema.table("desired"), R"({"name":"ntp\u0000x","value":"other"})");
  db.write({.type = "Configure"}, [&](WriteTxn& txn) { txn.put(setting.row()); });
  EXPECT_NE(run(v1, "apply etc", 1).find("not a file name"), std::string::npos);
  EXPECT_EQ(contents("etc/ntp"), "old.example");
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

  fs::remove(path("etc/token"));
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
  EXPECT_FALSE(fs::exists(path("etc/debug")));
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

TEST_F(AgentTest, HeartbeatsLeaveTheLogAndTheAuditStays) {
  for (int beat = 0; beat < 3; ++beat) run(v1, "beat ntp");
  run(v1, "set ntp new.example bo move");
  // The reconciler is a consumer, and nothing expires until it has read that far.
  run(v1, "apply etc");
  const std::string audit = run(v1, "audit ntp");

  ManualClock clock;
  clock.skew(Database::open(path("state")).snapshot().time() - ManualClock::start);
  const auto db = Database::open(path("state"), {.clock = &clock});
  pack(db);
  EXPECT_EQ(db.history("heartbeats", {"ntp"}).size(), 3U);

  clock.advance(std::chrono::hours(3));
  pack(db);
  EXPECT_TRUE(db.history("heartbeats", {"ntp"}).empty());
  const Snapshot past = db.snapshot_at(5);
  EXPECT_TRUE(throws(ErrorCode::trimmed, {"heartbeats"}, [&] { past.get("heartbeats", {"ntp"}); }));
  const Snapshot now = db.snapshot();
  EXPECT_EQ(to_json(now.get("heartbeats", {"ntp"}).value()), R"({"service":"ntp","beats":3})");
  EXPECT_EQ(run(v1, "audit ntp"), audit);
  EXPECT_EQ(run(v1, "restore 2 ana undo"), "revision 10: 1 changed\n");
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
}  // namespace wakedb::testing
