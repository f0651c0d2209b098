#include <wakedb/forget.h>

#include <filesystem>
#include <stdexcept>

#include "cli/cli_fixture.h"
#include "support/stored_bytes.h"

namespace wakedb::testing {
namespace {

Words forget_with(Words words) {
  words.insert(words.begin(), "forget");
  words.insert(words.end(), {"--actor", "dpo", "--reason", "ticket 81"});
  return words;
}

/// Task 1 is deleted in revision 2, and task 2 loses its owner in 3. Task 3 never changes.
class ForgetCommand : public CliTest {
 protected:
  ForgetCommand() {
    output({"apply", "-"},
           transaction(put_task(1, R"(,"owner":"ana@example.org")") + "," +
                       put_task(2, R"(,"owner":"bo@example.org")") + "," + put_task(3)) +
               transaction(R"({"delete":"tasks","key":["web",1]})") + transaction(put_task(2)));
  }

  void forget_both() const {
    output(forget_with({"tasks", "--keys", "-"}), "[\"web\",1]\n[\"web\",2]\n");
  }

  std::string on_terminal(const Words& words) const {
    return output(words, {}, {.environment = {"NO_COLOR=1"}, .terminal = true});
  }

  bool log_holds(std::string_view text) const { return contains(output({"log"}), text); }
};

TEST_F(ForgetCommand, ErasesOneRowAndKeepsEarlierDigests) {
  const std::string digest = output({"digest"});
  EXPECT_EQ(output(forget_with({"tasks", "web", "1"})),
            R"({"revision":4,"dry_run":false,"rows":1,"changes":2,"unknown_keys":0,)"
            R"("held_back_by":[],"voids_digests_at":[],"live_rows":0})"
            "\n");
  EXPECT_FALSE(log_holds("ana@"));
  EXPECT_FALSE(is_stored_anywhere(database, "ana@"));
  EXPECT_TRUE(log_holds("bo@"));
  output({"verify", "--digest", "-"}, digest);
  const std::string stays =
      "The present values of 1 live row stay. To erase them too, delete or clear them first.\n";
  EXPECT_EQ(on_terminal(forget_with({"tasks", "web", "2"})),
            "Erased the past of 1 row, in 2 changes. Revision 5 records that.\n" + stays);
  EXPECT_EQ(on_terminal(forget_with({"tasks", "web", "3"})),
            "There is nothing to erase.\n" + stays);
  EXPECT_TRUE(contains(output(forget_with({"tasks", "web", "3"})), R"("live_rows":1)"));
}

TEST_F(ForgetCommand, TheLogShowsWhatWasErasedAsErased) {
  forget_both();
  const Words log = lines_of(output({"log"}));
  ASSERT_EQ(log.size(), 4U);
  EXPECT_TRUE(contains(log[0], R"("erased":["tasks","tasks"],"changes":[{)")) << log[0];
  EXPECT_TRUE(log[1].ends_with(R"("erased":["tasks"],"changes":[]})")) << log[1];
  EXPECT_TRUE(contains(log[2], R"("op":"insert")") && log[2].ends_with(R"("erased":true}]})"));
  EXPECT_TRUE(log[3].ends_with(R"("actor":"dpo","reason":"ticket 81","forgot":2,"changes":[]})"));
  EXPECT_EQ(lines_of(output({"log", "--table", "tasks", "--to", "3"})),
            Words(log.begin(), log.end() - 1));
  EXPECT_EQ(output({"log", "--table", "projects", "--to", "3"}), "");

  const std::string shown = on_terminal({"log"});
  for (const char* part : {"(erased: 2 changes to tasks)", "web/2  (its past was erased)",
                           "(forget)  by dpo", "erased the past of 2 rows"}) {
    EXPECT_TRUE(contains(shown, part)) << shown;
  }
  EXPECT_TRUE(contains(output({"events"}), R"("Revision":2,"Erased":["Task"],"Events":[]})"));
  EXPECT_TRUE(contains(on_terminal({"events"}), "(erased)"));
}

TEST_F(ForgetCommand, ReadsOfThePastSayThatSomethingWasErased) {
  forget_both();
  EXPECT_TRUE(failed_with(attempt({"history", "tasks", "web", "1"}), 1, {"no history"}));
  EXPECT_EQ(output({"history", "tasks", "web", "2"}), output({"log", "--after", "2", "--to", "3"}));
  EXPECT_FALSE(contains(output({"history", "tasks", "web", "3"}), "erased"));
  EXPECT_TRUE(failed_with(attempt({"get", "tasks", "web", "2", "--at", "1"}), 1,
                          {"before revision 3 was erased"}));
  EXPECT_TRUE(failed_with(attempt({"get", "tasks", "web", "1", "--at", "1"}), 1, {"erased"}));

  const Finished rows = attempt({"scan", "tasks", "--at", "1"});
  EXPECT_TRUE(failed_with(rows, 0, {"erased", "revision 4"}));
  EXPECT_EQ(rows.out, output({"get", "tasks", "web", "3"}));
  const Finished diff = attempt({"diff", "1", "now"});
  EXPECT_TRUE(failed_with(diff, 0, {"erased", "revision 4"}));
  EXPECT_EQ(diff.out, "");
  output({"scan", "tasks", "--at", "4"});
}

TEST_F(ForgetCommand, ADryRunNeedsNoReasonAndChangesNothing) {
  const std::string log = output({"log"});
  EXPECT_TRUE(output({"forget", "tasks", "web", "1", "--dry-run"})
                  .starts_with(R"({"revision":null,"dry_run":true,"rows":1,"changes":2,)"));
  EXPECT_EQ(on_terminal({"forget", "tasks", "web", "1", "--dry-run"}),
            "This would erase the past of 1 row, in 2 changes.\n");
  EXPECT_EQ(output({"log"}), log);
}

TEST_F(ForgetCommand, WrongUsageOrABadLineErasesNothing) {
  EXPECT_TRUE(failed_with(attempt({"forget", "tasks", "web", "1"}), 2, {"--actor is missing"}));
  EXPECT_TRUE(failed_with(attempt({"forget", "tasks", "web", "1", "--actor", "a", "--reason", ""}),
                          2, {"--reason is missing"}));
  EXPECT_TRUE(failed_with(attempt(forget_with({"tasks"})), 2, {"KEY or --keys"}));
  EXPECT_TRUE(failed_with(attempt(forget_with({"tasks", "web"})), 2, {"project, id"}));
  EXPECT_TRUE(failed_with(attempt(forget_with({"tasks", "web", "1", "--keys", "-"})), 2, {"both"}));
  EXPECT_TRUE(failed_with(attempt(forget_with({"tasks", "--keys", "-"}), "[\"web\",1]\nweb 2\n"), 1,
                          {"standard input, line 2"}));
  EXPECT_TRUE(log_holds("ana@"));
  EXPECT_TRUE(contains(run(wakedb_with({"help", "forget"})).out, "DB TABLE [KEY...] [OPTIONS]"));
}

TEST_F(ForgetCommand, UnknownKeysAreNamedAndTheRestAreErased) {
  EXPECT_TRUE(failed_with(attempt(forget_with({"tasks", "web", "9"})), 1, {R"(no row "web/9")"}));
  const Finished result =
      attempt(forget_with({"tasks", "--keys", "-"}), output({"scan", "tasks"}) + "\n[\"web\",9]\n");
  EXPECT_EQ(result.exit_code, 1);
  EXPECT_TRUE(contains(result.out, R"("rows":1,"changes":2,"unknown_keys":1)")) << result.out;
  EXPECT_TRUE(contains(result.err, R"(line 4: table "tasks" has no row "web/9")")) << result.err;
  EXPECT_FALSE(log_holds("bo@"));
}

TEST_F(ForgetCommand, AColumnsHeadingIsNoUnknownKey) {
  output({"apply", "-"}, transaction(R"({"put":"projects","row":{"name":"zoë"}})") +
                             transaction(R"({"delete":"projects","key":["zoë"]})"));
  output(forget_with({"projects", "--keys", "-"}), "Name\r\nzoë\r\n");
  EXPECT_FALSE(log_holds("zoë"));
}

TEST_F(ForgetCommand, AConsumerHoldsItBackUnlessItIsForced) {
  output({"events", "--consumer", "mailer", "--to", "1"});
  EXPECT_TRUE(contains(output({"forget", "tasks", "web", "1", "--dry-run"}),
                       R"("held_back_by":["mailer"])"));
  EXPECT_TRUE(failed_with(attempt(forget_with({"tasks", "web", "1"})), 1,
                          {"mailer", "--timeout", "--force"}));
  const Finished late = attempt(forget_with({"tasks", "web", "1", "--timeout", "50ms"}));
  EXPECT_EQ(late.exit_code, 1);
  EXPECT_TRUE(contains(late.err, "gave up") && contains(late.err, "mailer")) << late.err;
  EXPECT_TRUE(log_holds("ana@"));
  EXPECT_TRUE(contains(on_terminal(forget_with({"tasks", "web", "1", "--force"})), "'mailer'"));
  EXPECT_FALSE(log_holds("ana@"));
}

TEST_F(ForgetCommand, WaitsForAConsumerBesideABufferedWriter) {
  Process writer(command({"apply", "-", "--buffered"}));
  writer.write(transaction(put_task(4)));
  ASSERT_TRUE(writer.read_line());
  output({"events", "--consumer", "mailer", "--to", "1"});
  // Standard error is read as the output here.
  Words joined = {"sh", "-c", "exec \"$@\" 2>&1", "sh"};
  for (const std::string& word : command(forget_with({"tasks", "web", "1", "--timeout", "5m"}))) {
    joined.push_back(word);
  }
  Process eraser(joined);
  const std::string waiting = eraser.read_line().value();
  EXPECT_TRUE(contains(waiting, "waiting") && contains(waiting, "mailer")) << waiting;
  EXPECT_TRUE(contains(output({"events", "--consumer", "mailer"}), "ana@"));
  EXPECT_EQ(eraser.wait().exit_code, 0);
  EXPECT_FALSE(log_holds("ana@"));
  writer.write(transaction(put_task(5)));
  EXPECT_EQ(writer.read_line(), R"({"revision":6,"changes":1})");
}

TEST_F(ForgetCommand, AnUnfinishedErasureIsShownUntilAPackCompletesIt) {
  {
    const Database db = Database::open(database);
    const auto give_up = [](double) { throw std::runtime_error("interrupted"); };
    EXPECT_THROW(forget(db, "tasks", {{"web", 1}}, {.actor = "dpo", .progress = give_up}),
                 std::runtime_error);
  }
  for (const char* name : {"stats", "verify"}) {
    EXPECT_TRUE(contains(output({name}), R"("unfinished_erasure":4)")) << name;
    EXPECT_TRUE(contains(on_terminal({name}), "at revision 4: run `wakedb pack`")) << name;
  }
  output({"pack"});
  EXPECT_FALSE(contains(on_terminal({"stats"}) + output({"verify"}), "unfinished"));
  EXPECT_FALSE(is_stored_anywhere(database, "ana@"));
}

class DigestsOfRelease1 : public CliTest {
 protected:
  DigestsOfRelease1() {
    database = directory / "old";
    std::filesystem::copy(data_path("format-1/state"), database,
                          std::filesystem::copy_options::recursive);
  }

  /// As release 1.0.0 printed them.
  const std::string early =
      R"({"after":4,"to":7,"sha256":"b7a3521fb6e358d162b60331dca96a1e32f426da462b26880fa63bd3f05048bc"})";
  const std::string late =
      R"({"after":7,"to":11,"sha256":"a38f41606f6908e5692cdeed59870af692757c8e538b4c332d36463f8e6a06b3"})";
};

TEST_F(DigestsOfRelease1, VerifyBeforeAndAfterAnUpgradeAndAPack) {
  EXPECT_EQ(output({"digest", "--to", "7"}), early + "\n");
  output({"verify", "--digest", "-"}, early + "\n" + late);
  output({"pack"});
  output({"verify", "--digest", "-"}, early + "\n" + late);
}

TEST_F(DigestsOfRelease1, AnErasureVoidsOnlyThoseThatItSaidItWould) {
  const std::string identity = read_file(database + "/identity");
  const Words dry_run{"forget", "tasks", "tmp", "1", "--dry-run"};
  EXPECT_TRUE(contains(output(dry_run), R"("voids_digests_at":[8,11])"));
  EXPECT_TRUE(contains(output(dry_run, {}, {.terminal = true}), "these revisions: 8, 11."));
  EXPECT_EQ(read_file(database + "/identity"), identity);

  output(forget_with({"tasks", "tmp", "1", "--force"}));
  output({"verify", "--digest", "-"}, early);
  EXPECT_TRUE(failed_with(attempt({"verify", "--digest", "-"}, late), 3,
                          {"erasure has changed revision 8", "release 1.0"}));
  output({"verify", "--digest", "-"}, output({"digest"}));

  std::string wrong = early;
  wrong.replace(wrong.size() - 10, 8, "00000000");
  EXPECT_TRUE(failed_with(attempt({"verify", "--digest", "-"}, late + "\n" + wrong), 3,
                          {"up to 7", "rewritten"}));
}

}  // namespace
}  // namespace wakedb::testing
