#include <wakedb/log_query.h>

#include "cli/cli_fixture.h"

namespace wakedb::testing {
namespace {

// Task 7 is inserted, updated, deleted and inserted again, in revisions 1 to 4.
class Audit : public CliTest {
 protected:
  Audit() {
    output({"apply", "-"},
           transaction(put_task(7, R"(,"owner":"ana","slug":"z")") + "," +
                       put_task(8, R"(,"slug":"a")")) +
               R"({"type":"AssignTask","actor":"bo","ops":[{"patch":"tasks","key":["web",7],)"
               R"("set":{"owner":"bo","token":"s3cr3t-1"}}]})"
               "\n" +
               transaction(R"({"delete":"tasks","key":["web",7]})") + transaction(put_task(7)));
  }

  static std::string schema_with(std::string_view from, std::string_view to,
                                 std::string text = read_file(data_path("cli/tasks.fbs"))) {
    return text.replace(text.find(from), from.size(), to);
  }
  static std::string next_schema() {
    return schema_with("by_tag=tags", "by_tag=tags; slugs=slug; by_rank=rank",
                       schema_with("token: string (secret);", "token: string (secret); rank: int;",
                                   schema_with("slug: string", "slug: string (secret)"))) +
           R"(table Note (stored: "notes", primary_key: "id") { id: int; })";
  }

  std::string time_of(int revision) const {
    const std::string line = lines_of(output({"log"})).at(static_cast<std::size_t>(revision - 1));
    return line.substr(line.find("\"time\":") + 8, 27);
  }
  std::string on_terminal(const Words& words) const {
    return output(words, {}, {.environment = {"NO_COLOR=1"}, .terminal = true});
  }
};

TEST_F(Audit, GetAndScanReadThePastByRevisionOrTime) {
  const std::string first = R"({"project":"web","id":7,"slug":"z","owner":"ana"})"
                            "\n";
  EXPECT_EQ(output({"get", "tasks", "web", "7", "--at", "1"}), first);
  EXPECT_EQ(output({"get", "tasks", "web", "7", "--at", time_of(4)}),
            output({"get", "tasks", "web", "7"}));
  EXPECT_EQ(output({"scan", "tasks", "--index", "by_owner", "--eq", "ana", "--at", "1"}), first);
  EXPECT_EQ(output({"scan", "tasks", "--at", "0"}), "");
  EXPECT_TRUE(failed_with(attempt({"get", "tasks", "web", "7", "--at", "3"}), 1, {"revision 3"}));
  EXPECT_TRUE(failed_with(attempt({"scan", "tasks", "--at", "5"}), 1, {"ends at 4"}));
  EXPECT_TRUE(failed_with(attempt({"scan", "tasks", "--at", "Tuesday"}), 2, {"--at"}));
}

TEST_F(Audit, LaterIndexesAndTablesWorkAtEarlierRevisions) {
  output({"migrate", "--schema", "-"}, next_schema());
  const Words by_slug = lines_of(output({"scan", "tasks", "--index", "slugs", "--at", "1"}));
  EXPECT_EQ(by_slug,
            (Words{R"({"project":"web","id":8})", R"({"project":"web","id":7,"owner":"ana"})"}));
  EXPECT_TRUE(
      contains(on_terminal({"scan", "tasks", "--index", "by_rank", "--at", "1"}), "2 rows"));
  EXPECT_EQ(output({"scan", "notes", "--at", "1"}), "");
  EXPECT_TRUE(failed_with(attempt({"get", "notes", "1", "--at", "1"}), 1, {"no row"}));
}

TEST_F(Audit, HistoryFollowsOneRowThroughADelete) {
  const Words lines = lines_of(output({"history", "tasks", "web", "7"}));
  ASSERT_EQ(lines.size(), 4);
  EXPECT_FALSE(contains(lines[0], R"("id":8)"));
  EXPECT_TRUE(contains(lines[1], R"("fields":["owner","token"])"));
  EXPECT_FALSE(contains(lines[1], "s3cr3t"));
  EXPECT_TRUE(contains(lines[2], R"("op":"delete")"));
  EXPECT_TRUE(contains(output({"history", "tasks", "web", "7", "--reveal"}), "s3cr3t-1"));
  EXPECT_TRUE(failed_with(attempt({"history", "tasks", "web", "9"}), 1, {"no history", "web/9"}));
}

TEST_F(Audit, DiffGivesNetChangesInEitherDirection) {
  EXPECT_EQ(output({"diff", "1", "3"}),
            R"({"table":"tasks","op":"delete","key":["web",7],"before":{"project":"web","id":7,)"
            R"("slug":"z","owner":"ana"},"after":null})"
            "\n");
  EXPECT_TRUE(contains(output({"diff", "3", "1"}), R"("op":"insert")"));
  EXPECT_EQ(output({"diff", time_of(4), "now"}), "");
  EXPECT_TRUE(failed_with(attempt({"diff", "1", "9"}), 1, {"revision 9"}));
}

TEST_F(Audit, ATrimmedPastIsReported) {
  Database::open(database).trim(2);
  EXPECT_TRUE(failed_with(attempt({"get", "tasks", "web", "7", "--at", "1"}), 4, {"floor"}));
  EXPECT_TRUE(failed_with(attempt({"diff", "1", "4"}), 4, {"floor"}));
  EXPECT_TRUE(contains(output({"get", "tasks", "web", "7", "--at", "2"}), "bo"));
  const Finished cut = attempt({"history", "tasks", "web", "7"});
  EXPECT_EQ(lines_of(cut.out).size(), 2);
  EXPECT_TRUE(failed_with(cut, 0, {"earlier changes", "revision 2"}));
  EXPECT_TRUE(failed_with(attempt({"history", "tasks", "web", "8"}), 1, {"trimmed"}));
}

TEST_F(Audit, LongAndManyLinedTextShowsWhereItDiffers) {
  const std::string pad(200, 'x');
  output({"apply", "-"},
         transaction(put_task(9, R"(,"owner":"1\n2\n3\n4\n5\n6","slug":")" + pad + "a\"")) +
             transaction(
                 put_task(9, R"(,"owner":"1\n2\n3\n4\n\u202e\n5\n6","slug":")" + pad + "b\"")));
  const std::string near = "…" + pad.substr(0, 24);
  EXPECT_EQ(
      lines_of(on_terminal({"diff", "5", "6"})),
      (Words{"revision 5 to 6  1 change", "  update tasks web/9", "    - slug   " + near + "a\"",
             "    + slug   " + near + "b\"", "      owner", "        …", "        | 3",
             "        | 4", "    +   | \\u202e", "        | 5", "        | 6"}));
}

TEST_F(Audit, MigrateSaysWhatChangesAndTheLogKeepsIt) {
  const std::string dry = output({"migrate", "--schema", "-", "--dry-run"}, next_schema());
  EXPECT_TRUE(contains(dry, R"({"revision":4,"dry_run":true,)"));
  const std::string changes =
      dry.substr(dry.find("\"schema_changes\""), dry.find(']') - dry.find("\"schema_changes\""));
  EXPECT_TRUE(contains(changes, "slug is now secret"));
  EXPECT_TRUE(contains(output({"migrate", "--schema", "-", "--actor", "ana"}, next_schema()),
                       R"({"revision":5,"dry_run":false,)" + changes));
  EXPECT_TRUE(contains(output({"log", "--actor", "ana"}), changes));
  EXPECT_TRUE(contains(on_terminal({"log", "--after", "4"}), "\n  table notes is added\n"));
  EXPECT_TRUE(contains(output({"migrate", "--schema", "-"}, next_schema()),
                       R"({"revision":5,"dry_run":false,"schema_changes":[]})"));
}

TEST_F(Audit, MigrateNamesEachObstacleOnItsOwnLine) {
  const Finished refused =
      attempt({"migrate", "--schema", "-"},
              schema_with("pin: int", "pin: long", schema_with("id: long", "id: int")));
  EXPECT_EQ(refused.exit_code, 1);
  const Words lines = lines_of(refused.err);
  ASSERT_EQ(lines.size(), 3);
  EXPECT_TRUE(contains(lines[0], "field pin"));
  EXPECT_TRUE(contains(lines[1], "field id"));
  EXPECT_TRUE(failed_with(attempt({"migrate", "--schema", "-", "--dry-run"},
                                  schema_with("by_slug=", "one_each=project; by_slug=")),
                          1, {"one_each"}));
  EXPECT_EQ(output({"log", "--after", "4"}), "");
}

TEST_F(Audit, ASchemaPastedFromAWebPageIsToldWhatIsWrong) {
  EXPECT_TRUE(failed_with(
      attempt({"migrate", "--schema", "-"}, schema_with("table Task", "table\u00A0Task")), 1,
      {":3", "column 6", "no-break space"}));
}

TEST_F(Audit, OneLibraryCallFiltersTheLog) {
  const Database opened = Database::open(database);
  const auto revisions = [&](const LogFilter& filter) {
    std::string found;
    LogQuery query(opened, filter);
    while (const auto entry = query.next()) found += std::to_string(entry->transaction.revision());
    return found;
  };
  EXPECT_EQ(revisions({}), "1234");
  EXPECT_EQ(revisions({.after = Revision{1}, .to = Revision{3}, .types = {"AddTask"}}), "3");
  EXPECT_EQ(revisions({.after = Time(), .to = opened.clock().now(), .actors = {"bo"}}), "2");
  EXPECT_EQ(revisions({.tables = {"projects"}}), "");
  EXPECT_THROW(revisions({.tables = {"task"}}), Error);
  LogQuery waiting(opened, {.to = Revision{5}, .actors = {"nobody"}});
  EXPECT_FALSE(waiting.next(Wait::none()));
  EXPECT_FALSE(waiting.finished());
}

}  // namespace
}  // namespace wakedb::testing
