#include <wakedb/admin.h>

#include <filesystem>

#include "db/fixture.h"

namespace wakedb::testing {
namespace {

namespace fs = std::filesystem;

/// Works on a copy of the files of a database that was never closed.
class Recovery : public DatabaseTest {
 protected:
  void crash() { fs::copy(path, crashed, fs::copy_options::recursive); }

  /// After a power cut, the control file may be any age.
  void lose_control_file() { fs::remove(crashed + "/control"); }

  static void flip(const std::string& file, std::string_view text) {
    std::string content = read_file(file);
    const std::size_t at = content.find(text);
    ASSERT_NE(at, std::string::npos);
    content[at] ^= 1;
    write_file(file, content);
  }

  void open() { Database::open(crashed); }

  std::string crashed = directory / "crashed";
  std::string first_segment = crashed + "/log/0000000000000000.log";
  std::string tables = crashed + "/tables.mdb";
};

TEST_F(Recovery, TornTailIsCutAndNeverComesBack) {
  set_counter(db, "kept", 1);
  set_counter(db, "torn", 2, 2000);
  crash();
  lose_control_file();
  flip(first_segment, "torn");

  const std::string before = read_file(first_segment);
  EXPECT_EQ(Database::open(crashed, {.read_only = true}).revision(), 1U);
  EXPECT_TRUE(read_file(first_segment) == before);
  {
    const Database recovered = Database::open(crashed);
    ASSERT_TRUE(recovered.torn_tail());
    EXPECT_EQ(recovered.torn_tail()->after, 1U);
    EXPECT_EQ(read_file(first_segment).find(std::string(100, '\7')), std::string::npos);
    EXPECT_EQ(set_counter(recovered, "next", 3).revision, 2U);
  }
  const Database again = Database::open(crashed);
  EXPECT_FALSE(again.torn_tail());
  EXPECT_EQ(counter(again.snapshot(), "torn"), std::nullopt);
  EXPECT_EQ(counter(again.snapshot(), "next"), 3);
}

TEST_F(Recovery, BadRecordThatALaterFrameShowsWasSyncedIsDamage) {
  set_counter(db, "early", 1);
  set_counter(db, "late", 2);
  crash();
  lose_control_file();
  flip(first_segment, "early");
  const std::string before = read_file(first_segment);
  EXPECT_TRUE(throws(ErrorCode::damaged, {"revision 1", first_segment}, [&] { open(); }));
  EXPECT_TRUE(read_file(first_segment) == before);
}

TEST_F(Recovery, BadLastRecordThatTheControlFileShowsWasSyncedIsDamage) {
  set_counter(db, "final", 1);
  crash();
  flip(first_segment, "final");
  EXPECT_TRUE(throws(ErrorCode::damaged, {"revision 1"}, [&] { open(); }));
  EXPECT_TRUE(throws(ErrorCode::damaged, {"revision 1"}, [&] { open(); }));
}

TEST_F(Recovery, BadLastRecordBeforeACleanCloseIsDamage) {
  set_counter(db, "final", 1);
  db.close();
  crash();
  lose_control_file();
  flip(first_segment, "final");
  EXPECT_TRUE(throws(ErrorCode::damaged, {"revision 1"}, [&] { open(); }));
}

TEST_F(Recovery, BadRecordBelowTheCheckpointIsReportedToEachReaderEveryTime) {
  set_counter(db, "early", 1);
  set_counter(db, "late", 2);
  db.fold();
  crash();
  flip(first_segment, "early");
  LogReader log = Database::open(crashed).read_log(0);
  EXPECT_TRUE(throws(ErrorCode::damaged, {"revision 1"}, [&] { log.next(); }));
  EXPECT_TRUE(throws(ErrorCode::damaged, {"revision 1"}, [&] { log.next(); }));
}

TEST_F(Recovery, MissingOrCutSegmentIsDamage) {
  set_counter(db, "a", 1, 100000);
  db.close();
  crash();
  const std::string second_segment = crashed + "/log/0000000000010000.log";
  fs::resize_file(second_segment, 4096);
  EXPECT_TRUE(throws(ErrorCode::damaged, {second_segment}, [&] { open(); }));
  fs::remove(second_segment);
  EXPECT_TRUE(throws(ErrorCode::damaged, {"no file"}, [&] { open(); }));
}

TEST_F(Recovery, LogFilesThatAnotherProgramTakesArePutBackAndCommitsStop) {
  const auto each_file = [&](const std::function<void(const std::string&)>& take) {
    const std::vector<fs::directory_entry> files(fs::directory_iterator(path + "/log"), {});
    for (const auto& file : files) {
      if (file.path().extension() == ".log") take(file.path());
    }
  };
  const auto remove = [](const std::string& file) { fs::remove(file); };
  const auto rotate = [](const std::string& file) {
    fs::rename(file, file + ".1");
    write_file(file, "");
  };
  set_counter(db, "large", 1, 100000);
  for (const auto take : {+remove, +rotate}) {
    set_counter(db, "a", 1);
    set_counter(db, "a", 2);
    const Revision acknowledged = db.revision();
    each_file(take);
    EXPECT_TRUE(throws(ErrorCode::outcome_unknown, {"deleted"}, [&] { set_counter(db, "b", 0); }));
    EXPECT_TRUE(throws(ErrorCode::io, {"deleted"}, [&] { set_counter(db, "c", 0); }));
    EXPECT_EQ(db.revision(), acknowledged);
    EXPECT_TRUE(throws(ErrorCode::outcome_unknown, {"deleted"}, [&] { db.close(); }));

    db = Database::open(path, things::schema());
    EXPECT_EQ(db.revision(), acknowledged + 1);
    EXPECT_NO_THROW(verify_database(path));
    set_counter(db, "b", 1);
  }
}

TEST_F(Recovery, AWriterThatClosesWithNothingToSyncPutsThemBackToo) {
  set_counter(db, "a", 1);
  set_counter(Database::open(path, things::schema()), "a", 2);
  fs::remove_all(path + "/log");
  EXPECT_TRUE(throws(ErrorCode::io, {"deleted"}, [&] { db.close(); }));
  EXPECT_EQ(Database::open(path).revision(), 2U);
}

TEST_F(Recovery, ACopyInThePlaceOfALogFileIsNotOverwritten) {
  set_counter(db, "a", 1);
  const std::string segment = path + "/log/0000000000000000.log";
  fs::copy_file(segment, crashed);
  fs::rename(crashed, segment);
  const std::string copy = read_file(segment);
  EXPECT_TRUE(throws(ErrorCode::outcome_unknown, {"moved"}, [&] { set_counter(db, "a", 2); }));
  EXPECT_TRUE(read_file(segment) == copy);
}

TEST_F(Recovery, NothingIsPutBackIntoADirectoryThatHoldsAnotherDatabase) {
  set_counter(db, "a", 1);
  fs::rename(path, crashed);
  Database::create(path, things::schema()).close();
  EXPECT_TRUE(throws(ErrorCode::outcome_unknown, {"moved"}, [&] { set_counter(db, "a", 2); }));
  EXPECT_EQ(Database::open(path).revision(), 0U);
  EXPECT_NO_THROW(verify_database(path));
}

TEST_F(Recovery, FlippedBitInAFoldedRowIsDamage) {
  put({.project = "p", .id = 1, .note = "precious"});
  db.fold();
  crash();
  flip(tables, "precious");
  const Snapshot snapshot = Database::open(crashed).snapshot();
  EXPECT_TRUE(throws(ErrorCode::damaged, {tables}, [&] { snapshot.get(things::tasks, "p", 1); }));
  EXPECT_TRUE(throws(ErrorCode::damaged, {tables}, [&] { snapshot.scan(things::tasks).count(); }));
}

TEST_F(Recovery, FlippedBitInAFoldedKeyIsDamageAndNotAMissingRow) {
  for (const char* name : {"alpha", "bravo", "delta"}) set_counter(db, name, 1);
  db.fold();
  crash();
  flip(tables, std::string("bravo\0\1", 7));
  const Database damaged = Database::open(crashed);
  EXPECT_TRUE(throws(ErrorCode::damaged, {tables}, [&] { counter(damaged.snapshot(), "bravo"); }));
}

TEST_F(Recovery, TablesOfAnotherLmdbFormatAreNotBlamedOnDamageAlone) {
  crash();
  constexpr std::size_t version_in_meta_page = 20;
  std::string content = read_file(tables);
  ++content.at(version_in_meta_page);
  write_file(tables, content);
  EXPECT_TRUE(throws(ErrorCode::damaged, {tables, "another build of LMDB"}, [&] { open(); }));
}

TEST_F(Recovery, CutEmptyOrForeignTablesAreDamage) {
  set_counter(db, "a", 1, 100000);
  db.fold();
  crash();
  fs::resize_file(tables, fs::file_size(tables) / 2);
  EXPECT_TRUE(throws(ErrorCode::damaged, {"cut"}, [&] { open(); }));
  fs::resize_file(tables, 0);
  EXPECT_TRUE(throws(ErrorCode::damaged, {"empty"}, [&] { open(); }));
  Database::create(directory / "other", things::schema());
  fs::copy_file(directory / "other/tables.mdb", tables, fs::copy_options::overwrite_existing);
  EXPECT_TRUE(throws(ErrorCode::damaged, {"another database"}, [&] { open(); }));
}

}  // namespace
}  // namespace wakedb::testing
