
#include <wakedb/admin.h>
#include <wakedb/replica.h>

#include <cstdio>

#include "cli/cli_fixture.h"

namespace wakedb::testing {
namespace {

class Operations : public CliTest {
 protected:
  Operations() {
    output({"apply", "-"}, transaction(put_task(1, R"(,"owner":"ana","token":"s3cr3t-1")")) +
                               transaction(put_task(2, R"(,"owner":"mallory")")) +
                               transaction(put_task(3)));
  }

  static void flip_text(const std::string& file, std::string_view text) {
    std::string content = read_file(file);
    content.at(content.find(text)) ^= 1;
    write_file(file, content);
  }

  static std::string in(const std::string& path, const std::string& command) {
    const Finished result = run(wakedb_with({command, path}));
    EXPECT_EQ(result.exit_code, 0) << result.err;
    return result.out;
  }

  std::string copy = directory / "copy";
};

std::string bytes_of(std::uint64_t number) { return {reinterpret_cast<const char*>(&number), 8}; }

TEST_F(Operations, VerifySaysWhatItCheckedAndWhereTheFloorIs) {
  EXPECT_EQ(output({"verify"}),
            "{\"revision\":3,\"floor\":0,\"rows\":3,\"index_entries\":5,\"digests\":0}\n");
  output({"trim", "--through", "2"});
  EXPECT_TRUE(contains(output({"verify"}, "", {.terminal = true}), "The floor is 2"));
}

TEST_F(Operations, CopiesHaveTheSameLogAndDigest) {
  EXPECT_EQ(output({"backup", copy}), "{\"revision\":3}\n");
  EXPECT_EQ(in(copy, "digest"), output({"digest"}));
  const std::string earlier = directory / "earlier";
  EXPECT_EQ(output({"replay", "--into", earlier, "--to", "2"}), "{\"revision\":2}\n");
  EXPECT_EQ(in(earlier, "digest"), output({"digest", "--to", "2"}));
  EXPECT_EQ(in(earlier, "log"), output({"log", "--to", "2"}));
  EXPECT_NE(in(earlier, "digest").substr(20), output({"digest"}).substr(20));
  EXPECT_EQ(output({"replay", "--into", directory / "all", "--to", "2200-01-01T00:00:00Z"}),
            "{\"revision\":3}\n");

  EXPECT_TRUE(failed_with(attempt({"backup", copy}), 1, {"already holds"}));
  EXPECT_TRUE(failed_with(attempt({"replay", "--into", copy}), 1, {"already holds"}));
  EXPECT_TRUE(failed_with(attempt({"replay", "--into", copy, "--to", "soon"}), 2, {"--to"}));
}

TEST_F(Operations, DigestIsThatOfTheLibrary) {
  const Database db = Database::open(database);
  EXPECT_EQ(output({"digest"}),
            R"({"after":0,"to":3,"sha256":")" + digest(db, 0, 3).text + "\"}\n");
  EXPECT_EQ(output({"digest", "--after", "1", "--to", "2"}),
            R"({"after":1,"to":2,"sha256":")" + digest(db, 1, 2).text + "\"}\n");
}

TEST_F(Operations, DigestCatchesAHistoryRewrittenWithValidChecksums) {
  const std::string untouched = output({"digest", "--to", "1"});
  const std::string kept = untouched + output({"digest", "--after", "1"});
  EXPECT_TRUE(contains(output({"verify", "--digest", "-"}, kept), R"("digests":2)"));
  {
    const Database honest = Database::open(database);
    const Database forged = create_from_record(copy, first_record(honest));
    for (LogReader log = honest.read_log(0); log.position().revision < 3;) {
      const std::string old_chain = bytes_of(log.position().chain);
      const Transaction next = *log.next();
      std::string record(next.record());
      record.replace(record.find(old_chain), 8, bytes_of(forged.snapshot().position().chain));
      if (next.revision() == 2) record.replace(record.find("mallory"), 7, "charlie");
      append_record(forged, record).wait();
    }
  }
  database = copy;
  EXPECT_TRUE(contains(output({"get", "tasks", "web", "2"}), "charlie"));
  output({"verify", "--digest", "-"}, untouched);
  EXPECT_TRUE(failed_with(attempt({"verify", "--digest", "-"}, kept), 3, {"after 1 up to 3"}));
}

TEST_F(Operations, DigestOfWhatIsNotThereIsRefused) {
  const std::string kept = output({"digest"});
  EXPECT_TRUE(failed_with(attempt({"digest", "--to", "4"}), 1, {"no revision 4"}));
  EXPECT_TRUE(failed_with(attempt({"digest", "--after", "4"}), 4, {"ends at 3"}));
  EXPECT_TRUE(failed_with(attempt({"digest", "--after", "2", "--to", "1"}), 2, {"--after"}));
  EXPECT_TRUE(failed_with(attempt({"verify", "--digest", "-"}, ""), 1, {"no digest"}));
  EXPECT_TRUE(
      failed_with(attempt({"verify", "--digest", "-"}, kept + "{\"to\":1}"), 1, {"line 2"}));
  output({"replay", "--into", copy, "--to", "2"});
  EXPECT_TRUE(
      failed_with(run(wakedb_with({"verify", copy, "--digest", "-"}), kept), 3, {"ends at 2"}));

  output({"trim", "--through", "2"});
  EXPECT_TRUE(contains(output({"digest"}), R"("after":2,"to":3)"));
  EXPECT_TRUE(failed_with(attempt({"digest", "--after", "1"}), 4, {"floor"}));
  EXPECT_TRUE(failed_with(attempt({"verify", "--digest", "-"}, kept), 4, {"cannot be checked"}));
  EXPECT_TRUE(
      failed_with(attempt({"replay", "--into", directory / "new", "--to", "1"}), 4, {"floor"}));
  EXPECT_TRUE(
      contains(output({"replay", "--into", directory / "new", "--to", "2"}), R"("revision":2)"));
}

TEST_F(Operations, DamagedTablesAreNamedAndRebuilt) {
  const std::string rows = output({"scan", "tasks"});
  Database::open(database).fold();
  flip_text(database + "/tables.mdb", "s3cr3t-1");
  EXPECT_TRUE(failed_with(attempt({"verify"}), 3, {"tasks", R"(["web",1])", "wakedb rebuild"}));
  std::remove((database + "/tables.mdb").c_str());
  EXPECT_TRUE(failed_with(attempt({"scan", "tasks"}), 3, {"wakedb rebuild"}));
  EXPECT_EQ(output({"rebuild"}), "{\"revision\":3}\n");
  EXPECT_EQ(output({"scan", "tasks"}), rows);
}

TEST_F(Operations, RowThatCannotBeSavedIsListedAndThenTakenFromABackup) {
  output({"trim", "--through", "3"});
  // The copy's log begins at the floor, so only its tables have the first row.
  output({"replay", "--into", copy});
  database = copy;
  const std::string rows = output({"scan", "tasks"});
  const std::string monday = directory / "monday";
  output({"backup", monday});
  EXPECT_TRUE(contains(output({"compact"}), R"({"revision":3,"bytes_before":)"));
  flip_text(database + "/tables.mdb", "s3cr3t-1");
  EXPECT_TRUE(failed_with(attempt({"backup", directory / "tuesday"}), 3, {"`wakedb rebuild`"}));
  EXPECT_TRUE(failed_with(attempt({"compact"}), 3, {"`wakedb rebuild`"}));

  const Finished lossy = attempt({"rebuild"});
  EXPECT_EQ(lossy.exit_code, 3);
  EXPECT_EQ(lossy.out,
            "{\"lost\":\"row\",\"table\":\"tasks\",\"key\":[\"web\",1]}\n{\"revision\":3}\n");
  EXPECT_TRUE(contains(lossy.err, "`wakedb rebuild --from BACKUP`"));
  output({"verify"});
  EXPECT_EQ(output({"rebuild", "--from", monday}), "{\"revision\":3}\n");
  EXPECT_EQ(output({"scan", "tasks"}), rows);
}

TEST_F(Operations, DamagedLogUnderSoundTablesCostsOnlyHistory) {
  const std::string rows = output({"scan", "tasks"});
  Database::open(database).fold();
  flip_text(database + "/log/0000000000000000.log", "mallory");
  for (const std::string command : {"verify", "log", "rebuild"}) {
    const Finished failed = attempt({command});
    EXPECT_EQ(failed.exit_code, 3);
    EXPECT_TRUE(contains(failed.err, "`wakedb rebuild --drop-history`"));
  }
  EXPECT_EQ(output({"rebuild", "--drop-history"}), "{\"revision\":3}\n");
  EXPECT_TRUE(contains(output({"verify"}), R"("floor":3)"));
  EXPECT_EQ(output({"scan", "tasks"}), rows);
}

TEST_F(Operations, ReplayOfADamagedLogSavesWhatPrecedesItAndExitsWith3) {
  const std::string saved = output({"log", "--to", "1"});
  flip_text(database + "/log/0000000000000000.log", "mallory");
  EXPECT_TRUE(failed_with(attempt({"verify"}), 3, {"revision 2"}));
  EXPECT_TRUE(failed_with(attempt({"rebuild"}), 3, {"revision 2"}));
  EXPECT_TRUE(failed_with(attempt({"replay", "--into", copy}), 3, {"0 to 1", "2 to at least 3"}));
  EXPECT_EQ(in(copy, "log"), saved);
}

}  // namespace
}  // namespace wakedb::testing
