#include <wakedb/database.h>

#include "cli/cli_fixture.h"
#include "support/eventually.h"
#include "support/stored_bytes.h"

namespace wakedb::testing {
namespace {

class PackCommand : public CliTest {
 protected:
  void change_one_task(int times) const {
    std::string lines;
    for (int i = 0; i < times; ++i) {
      lines += transaction(put_task(1, R"(,"token":")" + std::string(900, 'x') + R"(","owner":"o)" +
                                           std::to_string(i) + '"'));
    }
    output({"apply", "-"}, lines);
  }

  Stats stats() const { return Database::open(database, {.read_only = true}).stats(); }
};

TEST_F(PackCommand, SaysWhatItSavedAndLosesNothing) {
  change_one_task(1000);
  const std::string log = output({"log", "--reveal"});
  const std::string digest = output({"digest"});
  const Stats before = stats();
  const std::string answer = output({"pack"});
  const Stats after = stats();
  EXPECT_EQ(answer, R"({"bytes_before":)" + std::to_string(before.log_bytes) +
                        R"(,"bytes_after":)" + std::to_string(after.log_bytes) + "}\n");
  EXPECT_LT(after.log_bytes, before.log_bytes / 2);
  EXPECT_EQ(output({"log", "--reveal"}), log);
  output({"verify", "--digest", "-"}, digest);
  EXPECT_TRUE(contains(output({"stats"}), R"("packs":1,"packed_bytes":)" +
                                              std::to_string(after.packed_bytes) +
                                              R"(,"unfinished_erasure":null)"));
  EXPECT_TRUE(contains(output({"stats"}, {}, {.terminal = true}), " in 1 pack"));

  change_one_task(1000);
  EXPECT_TRUE(contains(output({"pack"}, {}, {.terminal = true}), ", which saves "));
}

TEST_F(PackCommand, WorksBesideWritersOfEitherDurability) {
  int id = 0;
  for (const Words& words : {Words{"apply", "-"}, Words{"apply", "-", "--buffered"}}) {
    Process writer(command(words));
    for (int round = 0; round < 2; ++round) {
      writer.write(transaction(put_task(++id)));
      ASSERT_TRUE(writer.read_line());
      output({"pack"});
    }
    writer.close_input();
    EXPECT_EQ(writer.wait().exit_code, 0);
  }
  EXPECT_EQ(lines_of(output({"log"})).size(), 4U);
  output({"verify"});
}

TEST_F(PackCommand, ATrimmedValueIsInNoNewBackupAndLeavesTheDiskAtThePack) {
  output({"apply", "-"}, transaction(put_task(1, R"(,"token":"hunter2")")) +
                             transaction(R"({"delete":"tasks","key":["web",1]})") +
                             transaction(put_task(2)));
  output({"trim", "--through", "now"});
  ASSERT_TRUE(is_stored_anywhere(database, "hunter2"));
  output({"backup", directory / "copy"});
  EXPECT_FALSE(is_stored_anywhere(directory / "copy", "hunter2"));
  EXPECT_EQ(run(wakedb_with({"scan", directory / "copy", "tasks"})).out, output({"scan", "tasks"}));
  output({"pack"});
  EXPECT_FALSE(is_stored_anywhere(database, "hunter2"));
}

TEST_F(PackCommand, MaxAgeAppliesWhileAQuietProgramHasTheDatabaseOpen) {
  Process writer(command({"apply", "-"}));
  writer.write(transaction(put_task(1, R"(,"owner":"old")")) +
               transaction(put_task(1, R"(,"owner":"new")")));
  ASSERT_TRUE(writer.read_line() && writer.read_line());
  ASSERT_TRUE(contains(output({"log"}), R"("owner":"old")"));
  output({"retention", "--max-age", "1s"});
  EXPECT_TRUE(eventually([&] { return stats().floor == 2; }));
  EXPECT_EQ(output({"log"}), "");
  EXPECT_TRUE(contains(output({"get", "tasks", "web", "1"}), R"("owner":"new")"));
}

TEST_F(PackCommand, AppliesMaxAgeWhereNoProgramDoes) {
  change_one_task(2);
  output({"retention", "--max-age", "1s"});
  EXPECT_TRUE(eventually([&] { return attempt({"pack"}).exit_code != 0 || stats().floor == 2; },
                         std::chrono::milliseconds(250)));
  EXPECT_EQ(output({"log"}), "");
}

}  // namespace
}  // namespace wakedb::testing
