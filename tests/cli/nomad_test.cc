#include "support/nomad.h"

#include <csignal>

#include "cli/cli_fixture.h"

namespace wakedb::testing {
namespace {

class NomadCli : public CliTest {
 protected:
  NomadCli() : CliTest("nomad/orchestrator.fbs") {}

  std::string apply_recording() const {
    return output({"apply", data_path("nomad/transactions.jsonl")});
  }

  static void expect_nomads_events(const Words& frames) {
    const Words expected = read_lines(data_path("nomad/events.jsonl"));
    ASSERT_EQ(frames.size(), expected.size());
    for (std::size_t line = 0; line < frames.size(); ++line) {
      EXPECT_TRUE(same_events(frames[line], expected[line])) << "line " << line + 1;
    }
    EXPECT_EQ(hits_in(frames).size(), 221U);
  }
};

TEST_F(NomadCli, TheRecordingGivesNomadsEvents) {
  const Words answers = lines_of(apply_recording());
  ASSERT_EQ(answers.size(), 106U);
  EXPECT_EQ(answers.front(), R"({"revision":1,"changes":1})");
  EXPECT_TRUE(answers.back().starts_with(R"({"revision":106,)"));
  expect_nomads_events(lines_of(output({"events"})));
}

TEST_F(NomadCli, EveryQueryGetsNomadsAnswer) {
  apply_recording();
  ASSERT_EQ(nomad_queries().size(), 13U);
  for (const NomadQuery& query : nomad_queries()) {
    Words words{"events", "--namespace", query.event_namespace};
    for (const std::string& topic : query.topics) words.insert(words.end(), {"--topic", topic});
    EXPECT_EQ(hits_in(lines_of(output(words))), query.answer) << query.text;
  }
}

TEST_F(NomadCli, AFollowerInAnotherProcessGetsTheSameEvents) {
  // The first frame shows that the follower is running before the rest is applied.
  const std::string recording = read_file(data_path("nomad/transactions.jsonl"));
  const std::size_t second_line = recording.find('\n') + 1;
  Process follower(command({"events", "--follow"}));
  output({"apply", "-"}, recording.substr(0, second_line));
  Words frames{follower.read_line().value()};
  output({"apply", "-"}, recording.substr(second_line));
  while (frames.size() < 106) frames.push_back(follower.read_line().value());
  expect_nomads_events(frames);

  follower.signal(SIGTERM);
  const Finished result = follower.wait();
  EXPECT_EQ(result.exit_code, 0);
  EXPECT_EQ(result.out + result.err, "");
}

TEST_F(NomadCli, SecretsAreShownOnlyWithReveal) {
  EXPECT_FALSE(contains(apply_recording(), "s3cr3t-"));
  const std::vector<Words> revealing{
      {"get", "acl_token", "baa3fb8f-c1b1-fbd8-540b-69394c3a30c5", "--meta"},
      {"scan", "acl_token"},
      {"scan", "nodes", "--index", "by_status"},
      {"log"}};
  const std::vector<Words> others{{"events"}, {"events", "--snapshot"}, {"stats"}, {"schema"}};
  for (const bool terminal : {false, true}) {
    for (const std::vector<Words>& commands : {revealing, others}) {
      for (const Words& words : commands) {
        const std::string shown = output(words, {}, {.terminal = terminal});
        EXPECT_FALSE(shown.empty() || contains(shown, "s3cr3t-")) << words[0];
      }
    }
  }
  for (Words words : revealing) {
    words.emplace_back("--reveal");
    EXPECT_TRUE(contains(output(words), "s3cr3t-")) << words[0];
  }
  EXPECT_TRUE(failed_with(attempt({"events", "--reveal"}), 2, {"--reveal"}));
  EXPECT_TRUE(failed_with(attempt({"log", "--reveal=false"}), 2, {"reveal"}));
}

}  // namespace
}  // namespace wakedb::testing
