#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <thread>

#include "admin/histories.h"
#include "support/manual_clock.h"
#include "support/seed.h"

namespace wakedb::testing {
namespace {

class Copies : public AdminTest {
 protected:
  /// The state, with the bookkeeping that a backup and a rebuild keep.
  static std::string everything(const Database& database) {
    const Snapshot now = database.snapshot();
    std::string text = contents(now) + std::to_string(now.floor()) + "," +
                       std::to_string(now.last_index().value_or(0)) + "," +
                       std::to_string(database.retention().max_bytes.value_or(0));
    for (const ConsumerPosition& consumer : now.consumers()) {
      text += consumer.name + std::to_string(consumer.position.chain);
      for (const Note& note : now.notes(consumer.name)) text += note.key;
    }
    return text;
  }

  /// Closes the database, and damages a record.
  void damage(Revision revision) {
    db.close();
    const FramePlace frame = frame_of(path, revision);
    flip(frame.file, frame.offset + frame.bytes / 2);
  }

  bool target_exists() const { return ::access(target.c_str(), F_OK) == 0; }
};

using Replay = Copies;
using Backup = Copies;
using Rebuild = Copies;

TEST_F(Replay, GivesTheDatabaseAsItWasAtAnyRevision) {
  write_history(db, 150, random);
  const std::vector<std::string> all = records(db);
  for (const Revision revision : {Revision{0}, 1 + random() % 50, db.revision()}) {
    const std::string into = directory / std::to_string(revision);
    EXPECT_EQ(replay(path, into, {.to = revision, .database = small_limits}), revision);
    EXPECT_EQ(verify_database(into).revision, revision);
    const Database copy = Database::open(into);
    EXPECT_EQ(contents(copy.snapshot()), contents(db.snapshot_at(revision)));
    EXPECT_EQ(records(copy), std::vector(all.begin(), all.begin() + static_cast<int>(revision)));
    EXPECT_EQ(set_counter(copy, "more", 1).revision, revision + 1);
  }
  EXPECT_TRUE(throws(ErrorCode::not_found, {"no revision 9999"},
                     [&] { replay(path, target, {.to = 9999}); }));
  EXPECT_FALSE(target_exists());
}

TEST_F(Replay, StopsAtTheLastRevisionOfATime) {
  ManualClock clock;
  const std::string source = directory / "timed";
  const Database timed = Database::create(source, things::schema(), {.clock = &clock});
  const Time start = clock.now();
  for (int value = 1; value <= 3; ++value) {
    clock.advance(std::chrono::seconds(10));
    set_counter(timed, "a", value);
  }
  EXPECT_TRUE(throws(ErrorCode::not_found, {"did not exist"},
                     [&] { replay(source, target, {.to = start - std::chrono::seconds(1)}); }));
  EXPECT_EQ(replay(source, target, {.to = start + std::chrono::seconds(20)}), 2U);
}

TEST_F(Replay, NeedsNoTables) {
  write_history(db, 60, random);
  const std::string expected = contents(db.snapshot());
  db.close();
  std::remove(tables.c_str());
  std::remove((path + "/control").c_str());
  replay(path, target);
  EXPECT_EQ(contents(Database::open(target).snapshot()), expected);
}

TEST_F(Replay, SavesAllThatPrecedesDamageAndSaysWhatItCouldNot) {
  write_history(db, 100, random);
  const std::string expected = contents(db.snapshot_at(29));
  const std::string lost = "revisions 30 to at least " + std::to_string(db.revision());
  damage(30);
  EXPECT_TRUE(throws(ErrorCode::damaged, {"at revision 30", "revisions 0 to 29", lost},
                     [&] { replay(path, target); }));
  EXPECT_EQ(verify_database(target).revision, 29U);
  EXPECT_EQ(contents(Database::open(target).snapshot()), expected);
  EXPECT_EQ(replay(path, directory / "before", {.to = 29}), 29U);
}

TEST_F(Replay, LastRecordThatOnlyTheTablesShowWasSyncedIsNoTornTail) {
  set_counter(db, "a", 1);
  set_counter(db, "a", 2);
  db.fold();
  db.close();
  const FramePlace close = frames_of(path).back();
  flip(close.file, close.offset);
  damage(2);
  std::remove((path + "/control").c_str());
  EXPECT_TRUE(throws(ErrorCode::damaged, {"at revision 2"}, [&] { replay(path, target); }));
  EXPECT_TRUE(throws(ErrorCode::damaged, {"at revision 2"}, [&] { rebuild(path); }));
}

TEST_F(Copies, ReplayRefusesARevisionBelowTheFloor) {
  // First within the first segment, which then is still there.
  for (const int transactions : {10, 200}) {
    write_history(db, transactions, random);
    db.trim(db.revision(), {.force = true});
    db.close();
    const auto before = files_of(path);
    EXPECT_TRUE(throws(ErrorCode::trimmed, {"floor"}, [&] { replay(path, target, {.to = 1}); }));
    EXPECT_TRUE(files_of(path) == before);
    EXPECT_FALSE(target_exists());
    db = Database::open(path, {.durability = Durability::buffered});
  }
}

TEST_F(Copies, NothingIsOverwrittenOrPutInsideTheSource) {
  set_counter(db, "a", 1);
  const std::string other = directory / "other";
  Database::create(other, things::schema()).close();
  write_file(directory / "file", "mine");
  ASSERT_EQ(::symlink((path + "/log").c_str(), (directory / "link").c_str()), 0);
  using Copy = std::function<void(const std::string&)>;
  for (const Copy& copy : {Copy([&](const std::string& into) { replay(path, into); }),
                           Copy([&](const std::string& into) { backup(path, into); })}) {
    for (const std::string& taken : {path, other, directory / "file", directory.path()}) {
      EXPECT_TRUE(throws(ErrorCode::already_exists, {}, [&] { copy(taken); })) << taken;
    }
    for (const std::string& inside : {path + "/copy", directory / "link/copy"}) {
      EXPECT_TRUE(throws(ErrorCode::invalid_argument, {"inside"}, [&] { copy(inside); }));
    }
    const TempDirectory empty;
    copy(empty.path());
    EXPECT_EQ(verify_database(empty.path()).revision, 1U);
  }
  EXPECT_EQ(read_file(directory / "file"), "mine");
  EXPECT_EQ(verify_database(other).revision, 0U);
}

TEST_F(Backup, KeepsFloorHistoryAndBookkeepingAndStandsAlone) {
  db.set_retention({.max_bytes = 1 << 30});
  for (int round = 0; round < rounds(4, 40); ++round) {
    if (round > 0) write_history(db, 110, random);
    if (round > 1) db.trim(db.revision() - 60, {.force = true});
    if (round > 1) write_history(db, 30, random);
    const std::string into = directory / std::to_string(round);
    EXPECT_EQ(backup(path, into), db.revision());
    EXPECT_NE(::access((into + "/log/spare").c_str(), F_OK), 0);
    const Revision floor = verify_database(into).floor;

    const Database copy = Database::open(into, small_limits);
    EXPECT_EQ(everything(copy), everything(db));
    EXPECT_EQ(records(copy), records(db));
    EXPECT_EQ(contents(copy.snapshot_at(floor)), contents(db.snapshot_at(floor)));
    set_counter(copy, "large", round, 100000);
    write_history(copy, 5, random);
    EXPECT_GT(verify_database(into).revision, db.revision());
  }
}

TEST_F(Backup, LeavesOutFreePages) {
  for (int i = 0; i < 20; ++i) set_counter(db, std::to_string(i), i, 100000);
  db.fold();
  db.write({}, [](WriteTxn& txn) {
    for (int i = 1; i < 20; ++i) txn.erase(things::counters, std::to_string(i));
  });
  db.trim(db.revision());
  backup(path, target);
  EXPECT_GT(db.stats().tables_file_bytes, 2000000U);
  EXPECT_LT(Database::open(target).stats().tables_file_bytes, 140000U);
}

TEST_F(Backup, IsOfOneMomentWhateverWritesAndTrimsFollow) {
  write_history(db, 150, random);
  const std::string expected = everything(db);
  const std::vector<std::string> segments = segments_of(path);
  bool overtaken = false;
  backup(path, target, {.progress = [&](double) {
           if (std::exchange(overtaken, true)) return;
           write_history(db, 150, random);
           db.trim(db.revision(), {.force = true});
         }});
  EXPECT_NE(::access(segments.front().c_str(), F_OK), 0);
  EXPECT_EQ(verify_database(target).floor, 0U);
  EXPECT_EQ(everything(Database::open(target)), expected);
}

TEST_F(Backup, IsSoundBesideAWriterThatTrims) {
  std::atomic<bool> done = false;
  const std::jthread writer([&] {
    for (int round = 0; round < rounds(10, 200); ++round) {
      write_history(db, 50, random);
      db.trim(db.revision() - 5, {.force = true});
    }
    done = true;
  });
  while (!done) {
    const TempDirectory into;
    const Revision revision = backup(path, into.path());
    EXPECT_EQ(verify_database(into.path()).revision, revision);
  }
}

TEST_F(Backup, OfADamagedSourceFailsAndLeavesNoDatabase) {
  write_history(db, 60, random);
  db.fold();
  damage(10);
  EXPECT_TRUE(throws(ErrorCode::damaged, {"at revision 10"}, [&] { backup(path, target); }));
  EXPECT_TRUE(
      throws(ErrorCode::not_a_database, {"never finished"}, [&] { Database::open(target); }));
  EXPECT_TRUE(segments_of(target).empty());
}

TEST_F(Rebuild, RestoresLostOrDamagedTablesWithTheirBookkeeping) {
  db.set_retention({.max_bytes = 1 << 30});
  write_history(db, 190, random);
  const std::string expected = everything(db);
  const Snapshot outliving = db.snapshot();
  db.close();
  // The default folds once at the end, across every migration.
  for (const Options& options : {Options(), small_limits}) {
    std::remove(tables.c_str());
    if (options.segment_bytes == small_limits.segment_bytes) write_file(tables, "rubbish");
    EXPECT_TRUE(throws(ErrorCode::damaged, {"wakedb rebuild"}, [&] { verify_database(path); }));
    EXPECT_EQ(rebuild(path, {.database = options}), outliving.revision());
    EXPECT_EQ(verify_database(path).revision, outliving.revision());
    EXPECT_EQ(everything(Database::open(path)), expected);
  }
  EXPECT_TRUE(expected.starts_with(contents(outliving)));
}

TEST_F(Rebuild, GivesUpNoHistoryUnlessItIsToldTo) {
  write_history(db, 30, random);
  damage(5);
  const auto before = files_of(path);
  EXPECT_TRUE(
      throws(ErrorCode::damaged, {"at revision 5", "--drop-history"}, [&] { rebuild(path); }));
  EXPECT_TRUE(files_of(path) == before);
}

}  // namespace
}  // namespace wakedb::testing
