#include <csignal>
#include <filesystem>

#include "cli/cli_fixture.h"

namespace wakedb::testing {
namespace {

// The values of every member of this name, which must hold no comma or brace, joined by spaces.
std::string values_of(const std::string& name, const std::string& json) {
  const std::string label = "\"" + name + "\":";
  std::string values;
  for (std::size_t at = json.find(label); at != std::string::npos; at = json.find(label, at)) {
    at += label.size();
    values.append(values.empty() ? "" : " ").append(json, at, json.find_first_of(",}", at) - at);
  }
  return values;
}

class Reading : public CliTest {
 protected:
  Reading() {
    output({"apply", "-"},
           transaction(put_task(-65, R"(,"owner":"ana","tags":["a","b"])") + "," +
                       put_task(7, R"(,"owner":"anders","token":"s3cr3t-7")") + "," +
                       put_task(100, R"(,"owner":"bo","tags":["b"])")) +
               R"({"type":"AssignTask","actor":"ana","reason":"ticket 12","ops":[)"
               R"({"patch":"tasks","key":["web",7],"set":{"owner":"ana","token":"s3cr3t-8"}}]})"
               "\n" +
               transaction(R"({"put":"tasks","row":{"project":"api","id":1}},)"
                           R"({"put":"projects","row":{"name":"api"}})"));
  }

  std::string ids(Words flags) const {
    flags.insert(flags.begin(), {"scan", "tasks"});
    return values_of("id", output(flags));
  }

  std::string revisions(const Words& words) const {
    return values_of(words[0] == "log" ? "revision" : "Revision", output(words));
  }

  std::string time_of_revision_2() const {
    return values_of("time", output({"log", "--after", "1", "--to", "2"})).substr(1, 27);
  }

  std::string on_terminal(const Words& words) const {
    return output(words, {}, {.environment = {"NO_COLOR=1"}, .terminal = true});
  }
};

TEST_F(Reading, GetPrintsARowOrSaysThatThereIsNone) {
  EXPECT_EQ(output({"get", "tasks", "web", "7", "--meta"}),
            R"({"row":{"project":"web","id":7,"owner":"ana"},"created":1,"modified":2})"
            "\n");
  EXPECT_EQ(values_of("id", output({"get", "tasks", "web", "-65"})), "-65");
  EXPECT_TRUE(failed_with(attempt({"get", "tasks", "web", "8"}), 1, {"no row", "web/8"}));
  EXPECT_TRUE(failed_with(attempt({"get", "tasks", "web", "x"}), 1, {"\"id\""}));
  EXPECT_TRUE(failed_with(attempt({"get", "task", "web", "7"}), 1, {"\"tasks\""}));
  EXPECT_TRUE(failed_with(attempt({"get", "tasks", "web"}), 2, {"project, id"}));
}

TEST_F(Reading, AnyTextCanBeAKey) {
  for (const std::string name : {"[a,b]", "", "++", "log", "-x", "--json", "--a=", "--"}) {
    const std::string row = R"({"name":")" + name + "\"}";
    output({"apply", "-"}, transaction(R"({"put":"projects","row":)" + row + "}"));
    EXPECT_EQ(output({"get", "projects", "--", name}), row + "\n");
    EXPECT_EQ(output({"scan", "projects", "--eq=" + name, "--limit", "9"}), row + "\n");
  }
}

TEST_F(Reading, ScanFixesLeadingFieldsAndBoundsTheNext) {
  EXPECT_EQ(ids({}), "1 -65 7 100");
  EXPECT_EQ(ids({"--eq", "web"}), "-65 7 100");
  EXPECT_EQ(ids({"--eq", "web", "--eq", "-65"}), "-65");
  EXPECT_EQ(ids({"--from", "-65", "--to", "100", "--eq", "web"}), "-65 7");
  EXPECT_EQ(ids({"--eq", "web", "--from", "-64", "--reverse"}), "100 7");
  EXPECT_EQ(ids({"--prefix", "w", "--reverse", "--limit", "2"}), "100 7");
  EXPECT_EQ(ids({"--limit", "0"}), "");
  EXPECT_EQ(ids({"--index", "by_owner", "--prefix", "an"}), "-65 7");
  EXPECT_EQ(ids({"--index", "by_tag", "--eq", "b"}), "-65 100");
  EXPECT_TRUE(failed_with(attempt({"scan", "tasks", "--index", "by_ownr"}), 1, {"by_owner"}));
  EXPECT_TRUE(
      failed_with(attempt({"scan", "tasks", "--eq", "web", "--prefix", "1"}), 1, {"\"id\""}));
  EXPECT_TRUE(failed_with(attempt({"scan", "projects", "--eq", "a", "--to", "b"}), 2, {"--to"}));
}

TEST_F(Reading, LogPrintsBothImagesAndTheChangedFields) {
  EXPECT_EQ(output({"log", "--after", "1", "--to", "2"}),
            R"({"revision":2,"time":")" + time_of_revision_2() +
                R"(","type":"AssignTask","actor":"ana","reason":"ticket 12","changes":[)"
                R"({"table":"tasks","op":"update","key":["web",7],)"
                R"("before":{"project":"web","id":7,"owner":"anders"},)"
                R"("after":{"project":"web","id":7,"owner":"ana"},"fields":["owner","token"]}]})"
                "\n");
}

TEST_F(Reading, LogIsFiltered) {
  EXPECT_EQ(revisions({"log", "--type", "AddTask"}), "1 3");
  EXPECT_EQ(revisions({"log", "--actor", "ana"}), "2");
  EXPECT_EQ(values_of("table", output({"log", "--table", "projects"})), "\"projects\"");
  EXPECT_EQ(revisions({"log", "--table", "projects"}), "3");
  EXPECT_TRUE(failed_with(attempt({"log", "--table", "task"}), 1, {"\"tasks\""}));
  EXPECT_TRUE(failed_with(attempt({"log", "--type", "AdTask"}), 1, {"AddTask"}));
}

TEST_F(Reading, RangesAreRevisionsOrTimes) {
  const std::string time = time_of_revision_2();
  const std::string local = time.substr(0, time.size() - 1);
  for (const char* name : {"log", "events"}) {
    EXPECT_EQ(revisions({name, "--to", "99"}), "1 2 3");
    EXPECT_EQ(revisions({name, "--after", "1", "--to", "2", "--follow"}), "2");
    EXPECT_EQ(revisions({name, "--after", "2", "--to", "1"}), "");
    EXPECT_EQ(revisions({name, "--after", "now"}), "");
    EXPECT_EQ(revisions({name, "--to", time}), "1 2");
    EXPECT_EQ(revisions({name, "--after", local + "999+00:00"}), "3");
    EXPECT_EQ(revisions({name, "--after", local + "+01:00"}), "1 2 3");
    EXPECT_EQ(revisions({name, "--after", local + "-01:00"}), "");
    EXPECT_TRUE(failed_with(attempt({name, "--after", "4"}), 4, {"4"}));
    for (const char* bad :
         {"-1", "2026-02-30T00:00:00Z", "2026-01-01T00", "2026-01-01T24:00:00Z"}) {
      EXPECT_TRUE(failed_with(attempt({name, "--after", bad}), 2, {"--after", bad}));
    }
  }
}

TEST_F(Reading, EventsAreFilteredAndMayStartFromASnapshot) {
  EXPECT_EQ(revisions({"events", "--type", "TaskAssigned"}), "2");
  EXPECT_EQ(revisions({"events", "--topic", "Task:bo", "--topic", "*:api/1"}), "1 3");
  EXPECT_EQ(revisions({"events", "--namespace", "api", "--to", "2", "--follow"}), "");
  EXPECT_EQ(values_of("Key", output({"events", "--snapshot", "--topic", "Task:ana"})),
            R"("web/-65" "web/7")");
  EXPECT_EQ(output({"events", "--snapshot", "--topic", "Task:nobody"}), "");
  EXPECT_TRUE(failed_with(attempt({"events", "--topic", "Tsk"}), 1, {"Task"}));
  EXPECT_TRUE(failed_with(attempt({"events", "--snapshot", "--after", "1"}), 2, {"--after"}));
}

TEST_F(Reading, FollowersEndCleanlyOnASignalOrAClosedPipe) {
  int revision = 3;
  for (const char* name : {"log", "events"}) {
    for (const int signal : {SIGINT, SIGTERM, 0}) {
      Process follower(command({name, "--follow", "--after", std::to_string(revision - 1)}));
      ASSERT_TRUE(follower.read_line());
      output({"apply", "-"}, transaction(put_task(1000 + ++revision)));
      EXPECT_TRUE(contains(follower.read_line().value(), "evision\":" + std::to_string(revision)));
      signal != 0 ? follower.signal(signal) : follower.close_output();
      const Finished result = follower.wait();
      EXPECT_EQ(result.exit_code, 0);
      EXPECT_EQ(result.err, "");
    }
  }
}

TEST_F(Reading, StatsCountsRows) {
  const std::string stats = output({"stats"});
  EXPECT_TRUE(stats.starts_with(R"({"revision":3,"floor":0,)")) << stats;
  EXPECT_TRUE(contains(stats, R"({"name":"tasks","rows":4,)")) << stats;
}

TEST_F(Reading, ThePrintedSchemaMakesAnEqualDatabase) {
  const std::string text = output({"schema"});
  EXPECT_EQ(run(wakedb_with({"init", directory / "twin", "--schema", "-"}), text).exit_code, 0);
  EXPECT_EQ(run(wakedb_with({"schema", directory / "twin"})).out, text);
  EXPECT_EQ(on_terminal({"schema"}), read_file(data_path("cli/tasks.fbs")));
}

TEST_F(Reading, ATerminalGetsTablesAndDiffs) {
  EXPECT_EQ(on_terminal({"scan", "tasks", "--eq", "web"}),
            "project   id  owner  tags       token\n"
            "web      -65  ana    [\"a\",\"b\"]  (secret)\n"
            "web        7  ana               (secret)\n"
            "web      100  bo     [\"b\"]      (secret)\n"
            "3 rows\n");
  EXPECT_EQ(on_terminal({"log", "--actor", "ana"}), "revision 2  " + time_of_revision_2() +
                                                        "  AssignTask  by ana\n"
                                                        "  reason: ticket 12\n"
                                                        "  update tasks web/7\n"
                                                        "    - owner  \"anders\"\n"
                                                        "    + owner  \"ana\"\n"
                                                        "    - token  (secret)\n"
                                                        "    + token  (secret)\n\n");
  EXPECT_EQ(on_terminal({"events", "--after", "2"}),
            "revision  topic  type       op      namespace  key\n"
            "       3  Task   TaskAdded  insert  api        api/1\n");
  EXPECT_EQ(on_terminal({"log", "--json"}), output({"log"}));
  const ProcessOptions colour{.environment = {"NO_COLOR=", "TERM=xterm"}, .terminal = true};
  EXPECT_TRUE(contains(output({"log"}, {}, colour), "\x1b[32m    + owner"));
}

TEST_F(Reading, UsersTextCannotSteerATerminal) {
  const std::string evil = R"(\u001b[2J\u009b\u202e\r)";
  output({"apply", "-"}, R"({"type":"AddTask","actor":")" + evil + R"(","reason":")" + evil +
                             R"(","ops":[{"put":"tasks","row":{"id":1,"project":")" + evil +
                             "\"}}]}");
  const std::string raw = "\x1b[2J\u009b\xE2\x80" + std::string("\xAE\r");
  for (const std::string& shown :
       {on_terminal({"scan", "tasks"}), on_terminal({"log"}), on_terminal({"events"}),
        on_terminal({"get", "tasks", raw, "1"}), attempt({"get", "tasks", raw, "2"}).err}) {
    EXPECT_TRUE(contains(shown, evil)) << shown;
    EXPECT_EQ(shown.find_first_of("\x1b\x9b\xAE\r"), std::string::npos);
  }
}

TEST_F(Reading, WideRowsAreCutToTheTerminal) {
  output({"apply", "-"},
         transaction(put_task(7, R"(,"slug":"日本","owner":")" + std::string(200, 'x') + "\"")));
  EXPECT_EQ(on_terminal({"scan", "tasks", "--eq", "web", "--eq", "7"}),
            "project  id  slug  owner" + std::string(68, ' ') + "token\n" + "web       7  日本  " +
                std::string(70, 'x') + "…  (secret)\n" +
                "1 row, cut to fit; --json shows everything\n");
}

const std::vector<Words>& reading_commands() {
  static const std::vector<Words> commands{
      {"schema"},   {"get", "tasks", "web", "7"}, {"scan", "tasks"}, {"log"}, {"events"}, {"stats"},
      {"retention"}};
  return commands;
}

TEST_F(Reading, AFailedWriteToStandardOutputIsAnError) {
  for (const Words& words : reading_commands()) {
    EXPECT_TRUE(
        failed_with(attempt(words, {}, {.output_path = "/dev/full"}), 1, {"standard output"}));
  }
}

TEST_F(Reading, AWriteProtectedCopyCanBeRead) {
  namespace fs = std::filesystem;
  const auto set_modes = [&](int directories, int files) {
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator(directory.path())) {
      fs::permissions(entry, static_cast<fs::perms>(entry.is_directory() ? directories : files));
    }
    fs::permissions(directory.path(), static_cast<fs::perms>(directories));
  };
  const std::string rows = output({"scan", "tasks"});
  fs::copy(database, directory / "copy", fs::copy_options::recursive);
  database = directory / "copy";
  set_modes(0555, 0444);
  const ProcessOptions reader{.unprivileged = true};
  for (const Words& words : reading_commands()) EXPECT_NE(output(words, {}, reader), "");
  EXPECT_EQ(output({"scan", "tasks"}, {}, reader), rows);
  EXPECT_TRUE(failed_with(attempt({"apply", "-"}, transaction(put_task(1)), reader), 1, {"copy"}));
  set_modes(0700, 0600);
}

}  // namespace
}  // namespace wakedb::testing
