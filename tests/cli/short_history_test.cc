#include <filesystem>

#include "cli/cli_fixture.h"

namespace wakedb::testing {
namespace {

/// Revision 1 adds the table. Then 2, 4 and 5 change only "beats", and 3 changes "tasks" too.
class ExpiredBeats : public CliTest {
 protected:
  ExpiredBeats() {
    add_beats_table();
    output({"apply", "-"}, transaction(put_beat(1, "first-beat")) +
                               transaction(put_beat(1, "second-beat") + "," + put_task(1)) +
                               transaction(put_beat(1, "third-beat")) +
                               transaction(put_beat(1, "last-beat")));
    digests =
        output({"digest"}) + output({"digest", "--to", "4"}) + output({"digest", "--after", "4"});
    expire_beats_through(5);
  }

  std::string on_terminal(const Words& words) const {
    return output(words, {}, {.environment = {"NO_COLOR=1"}, .terminal = true});
  }

  std::string digests;
};

TEST_F(ExpiredBeats, TheLogSaysWhatItHasLost) {
  const Words log = lines_of(output({"log"}));
  ASSERT_EQ(log.size(), 2U);
  EXPECT_FALSE(contains(log[0], "expired"));
  EXPECT_TRUE(log[1].starts_with(R"({"revision":3,)"));
  EXPECT_TRUE(contains(log[1], R"("expired":true,"changes":[{"table":"tasks")"));
  EXPECT_FALSE(contains(log[1], "beat"));
  EXPECT_TRUE(contains(on_terminal({"log"}), "(expired: "));
  // These begin or end among transactions that have expired.
  EXPECT_EQ(output({"log", "--after", "1", "--to", "4"}), log[1] + "\n");
  EXPECT_EQ(output({"log", "--after", "3", "--to", "4", "--follow"}), "");

  EXPECT_TRUE(
      failed_with(attempt({"log", "--table", "beats"}), 0, {"1s of history", "revision 5"}));
  EXPECT_TRUE(failed_with(attempt({"log", "--table", "beats", "--after", "2"}), 4, {"beats"}));
  EXPECT_EQ(output({"log", "--table", "beats", "--after", "5"}), "");
}

TEST_F(ExpiredBeats, OnlyThatTableHasLostItsPast) {
  EXPECT_TRUE(failed_with(attempt({"get", "beats", "1", "--at", "3"}), 4, {"beats"}));
  EXPECT_TRUE(failed_with(attempt({"scan", "beats", "--at", "3"}), 4, {"beats"}));
  EXPECT_EQ(output({"scan", "tasks", "--at", "4"}), output({"scan", "tasks"}));
  EXPECT_TRUE(contains(output({"get", "beats", "1", "--at", "5"}), "last-beat"));
  EXPECT_TRUE(failed_with(attempt({"history", "beats", "1"}), 1, {"no history", "have expired"}));
  EXPECT_EQ(lines_of(output({"history", "tasks", "web", "1"})).size(), 1U);

  const Finished diff = attempt({"diff", "1", "now"});
  EXPECT_TRUE(failed_with(diff, 0, {R"(table "beats")", "left out"}));
  EXPECT_EQ(lines_of(diff.out).size(), 1U);
  EXPECT_EQ(output({"diff", "1", "now", "--table", "tasks"}), diff.out);
  EXPECT_TRUE(failed_with(attempt({"diff", "1", "now", "--table", "beats"}), 4, {"have expired"}));
  EXPECT_TRUE(failed_with(attempt({"diff", "1", "now", "--table", "baets"}), 1, {"baets"}));

  // The consumer keeps the next change from expiring.
  output({"events", "--consumer", "holder", "--after", "now"});
  output({"apply", "-"}, transaction(put_beat(1, "new-beat")));
  const Finished history = attempt({"history", "beats", "1"});
  EXPECT_TRUE(failed_with(history, 0, {"earlier changes are gone", "1s of history"}));
  EXPECT_EQ(lines_of(history.out).size(), 1U);
}

TEST_F(ExpiredBeats, EventsBeginWithWhatIsKeptUnlessAStartIsGiven) {
  const Words frames = lines_of(output({"events"}));
  ASSERT_EQ(frames.size(), 1U);
  EXPECT_TRUE(contains(frames[0], R"("Topic":"Task")"));
  EXPECT_TRUE(failed_with(attempt({"events", "--after", "1"}), 4, {"beats"}));
}

TEST_F(ExpiredBeats, DigestsStatsAndReplaysAllowForIt) {
  EXPECT_TRUE(contains(output({"verify", "--digest", "-"}, digests), R"("digests":3)"));
  EXPECT_EQ(output({"digest", "--to", "4"}), lines_of(digests)[1] + "\n");
  EXPECT_TRUE(contains(output({"stats"}), R"("history_seconds":1,"floor":5})"));
  EXPECT_TRUE(contains(on_terminal({"stats"}), "history  floor"));
  EXPECT_TRUE(contains(output({"schema"}), R"(history: "1s")"));

  const std::string past = directory / "past";
  EXPECT_TRUE(
      failed_with(attempt({"replay", "--into", past, "--to", "3"}), 4, {"--without-expired"}));
  EXPECT_FALSE(std::filesystem::exists(past));
  EXPECT_EQ(output({"replay", "--into", past, "--to", "3", "--without-expired"}),
            "{\"revision\":3}\n");
  database = past;
  EXPECT_EQ(output({"scan", "beats"}), "");
  EXPECT_EQ(lines_of(output({"scan", "tasks"})).size(), 1U);
  output({"verify"});
}

}  // namespace
}  // namespace wakedb::testing
