// Commands behind a writer that has stopped.

#include <wakedb/database.h>

#include <csignal>
#include <optional>

#include "cli/cli_fixture.h"
#include "support/stopped_writer.h"

namespace wakedb::testing {
namespace {

class BehindAStoppedWriter : public CliTest {
 protected:
  BehindAStoppedWriter() {
    output({"apply", "-"}, transaction(put_task(1)) + transaction(put_task(1, R"(,"owner":"bo")")));
    output({"events", "--consumer", "audit"});
    writer_.emplace(database);
    write_file(directory / "one.json", transaction(put_task(2)));
    write_file(directory / "next.fbs",
               read_file(data_path("cli/tasks.fbs")) + "table Added (message) {}");
    write_file(directory / "rows.csv", "project,id\nweb,2\n");
  }

  std::vector<Words> writing_commands() const {
    return {{"apply", directory / "one.json"},
            {"import", "tasks", directory / "rows.csv", "--type", "AddTask"},
            {"migrate", "--schema", directory / "next.fbs"},
            {"trim", "--through", "1"},
            {"pack"},
            {"forget", "tasks", "web", "1", "--actor", "ana", "--reason", "asked"},
            {"retention", "--max-age", "1d"},
            {"consumers", "--drop", "audit"},
            {"events", "--consumer", "mailer"},
            {"events", "--consumer", "pager", "--follow"}};
  }

 private:
  std::optional<StoppedWriter> writer_;
};

TEST_F(BehindAStoppedWriter, EveryCommandGivesUpAtItsTimeout) {
  for (Words words : writing_commands()) {
    words.insert(words.end(), {"--timeout", "20ms"});
    EXPECT_TRUE(failed_with(attempt(words), 1, {"gave up waiting for another writer"})) << words[0];
  }
}

TEST_F(BehindAStoppedWriter, EveryCommandSaysWhatItWaitsForAndEndsAtASignal) {
  std::vector<std::unique_ptr<Process>> waiting;
  for (const Words& words : writing_commands()) {
    // Standard error is read as the output here.
    Words joined = {"sh", "-c", "exec \"$@\" 2>&1", "sh"};
    for (const std::string& word : command(words)) joined.push_back(word);
    waiting.push_back(std::make_unique<Process>(joined));
  }
  for (std::size_t i = 0; i < waiting.size(); ++i) {
    EXPECT_EQ(waiting[i]->read_line(), "wakedb: waiting for another writer") << i;
    waiting[i]->signal(i % 2 == 0 ? SIGTERM : SIGINT);
  }
  // A command with nothing to finish may leave the signal to end it.
  for (const auto& process : waiting) {
    const Finished ended = process->wait();
    EXPECT_TRUE(ended.exit_code > 128 ? ended.out.empty() : contains(ended.out, "gave up"));
  }
  EXPECT_EQ(Database::open(database, {.read_only = true}).revision(), 2U);
}

}  // namespace
}  // namespace wakedb::testing
