#include <random>
#include <sstream>

#include "archive/archive_fixture.h"
#include "support/seed.h"

namespace wakedb::testing {
namespace {

TEST_F(Archive, RestoresEveryRevisionAndTimeOnEitherSideOfTheBase) {
  const Database db = open(database);
  put(db);
  put(db);
  put_and_archive(db, 10);
  EXPECT_EQ(verify_archive(*store), (Ranges{{1, 0, 12}}));
  EXPECT_EQ(files_ending(".run").size(), 2U) << "eight of the nine runs are joined";
  for (Revision revision = 1; revision <= 12; ++revision) {
    const std::string wanted = digest(db, 0, revision).text;
    EXPECT_EQ(digest_at(restored({.to = revision})), wanted);
    const Time time = ManualClock::start + std::chrono::minutes(revision) + 30s;
    EXPECT_EQ(digest_at(restored({.to = time})), wanted);
  }
  EXPECT_EQ(verify_database(restored()).revision, 12U);
  EXPECT_TRUE(throws(ErrorCode::not_found, {"0 to 12"}, [&] { restored({.to = Revision{13}}); }));
}

TEST_F(Archive, ASmallChangeToALargeRowTakesLittleRoom) {
  std::mt19937_64 random(seed());
  std::string noise;
  while (noise.size() < 20000) noise += std::to_string(random());
  const auto task = [&](int id, const std::string& owner) {
    return put_task(id, R"(,"token":")" + noise + R"(","owner":")" + owner + '"');
  };
  // The command lays an inserted row out in another way than an updated one.
  for (const std::string owner : {"new", "a"}) {
    output({"apply", "-"}, transaction(task(1, owner) + "," + task(2, owner) + "," + task(3, "a")));
  }
  output({"archive", target});
  output({"apply", "-"}, transaction(task(2, "b") + "," + task(1, "b")));
  output({"archive", target});
  EXPECT_LT(store->get(files_ending(".run").at(0)).value().size(), 1000U);

  add_beats_table();
  output({"apply", "-"}, transaction(R"({"delete":"tasks","key":["web",1]},)" + put_task(3) + "," +
                                     put_task(4) + "," + task(2, "a longer name")));
  output({"archive", target});
  EXPECT_EQ(digest_at(restored()), digest_at(database));
}

TEST_F(Archive, RestoresConsumersAndRetentionAsTheyWere) {
  const Database db = open(database);
  put_and_archive(db, 2);
  db.write({}, [&](WriteTxn& txn) { txn.set_consumer_position("mail", db.snapshot().position()); });
  put_and_archive(db, 1);
  db.set_retention({.max_bytes = 1U << 30U});
  archive(db, *store);

  EXPECT_FALSE(consumer_status(open(restored({.to = Revision{1}})), "mail"));
  const Database then = open(restored({.to = Revision{2}}));
  EXPECT_EQ(consumer_status(then, "mail").value().position.revision, 2U);
  EXPECT_EQ(then.retention(), RetentionPolicy());
  EXPECT_EQ(open(restored()).retention(), db.retention());

  const Words before = files_ending("");
  archive(db, *store);
  EXPECT_EQ(files_ending(""), before) << "its own position is no news";
}

TEST_F(Archive, RestoresWhatHasExpiredInTheDatabaseSince) {
  add_beats_table();
  output({"apply", "-"}, transaction(put_beat(1, "first")) + transaction(put_beat(1, "second")));
  output({"archive", target});
  output({"apply", "-"}, transaction(put_beat(1, "third")) + transaction(put_beat(1, "fourth")));
  output({"archive", target});
  expire_beats_through(5);
  const Words notes{"", "", "first", "second", "third", "fourth"};
  const ArchivedRange range = verify_archive(*store).at(0);
  ASSERT_LE(range.first, 3U);
  for (Revision revision = std::max<Revision>(range.first, 2); revision <= 5; ++revision) {
    database = restored({.to = revision});
    EXPECT_TRUE(contains(output({"scan", "beats"}), notes[revision]));
  }
}

TEST_F(Archive, RestoreAndVerifyOutliveAJoinOrAPrune) {
  const Database db = open(database);
  put_and_archive(db, 3);
  WatchedStore watched(target);
  const auto before_next_run = [&](const std::function<void()>& action) {
    watched.hook = [action, done = false](std::string_view, std::string_view name) mutable {
      if (name.ends_with(".run") && !std::exchange(done, true)) action();
    };
  };
  const auto join = [&] { put_and_archive(db, 8); };
  const auto prune = [&] {
    archive(db, *store, {.new_base = true});
    put_and_archive(db, 1, {.keep = 1s});
  };
  for (const auto& action : std::vector<std::function<void()>>{join, prune}) {
    const std::string wanted = digest_of(db);
    const std::string path = fresh();
    before_next_run(action);
    restore(watched, path, {.to = db.revision()});
    EXPECT_EQ(digest_at(path), wanted);
    before_next_run(action);
    const Revision last = verify_archive(watched).at(0).last;
    EXPECT_EQ(last, db.revision());
  }
}

TEST_F(Archive, ABackupOrADatabaseIsNotTakenForOne) {
  const std::string copy = fresh();
  backup(database, copy);
  for (const std::string& wrong : {copy, database}) {
    for (const auto& command :
         {wakedb_with({"restore", wrong, fresh()}), wakedb_with({"verify", "--archive", wrong}),
          wakedb_with({"archive", database, wrong})}) {
      EXPECT_TRUE(failed_with(run(command), 1, {"a database or a backup", "wakedb replay"}));
    }
  }
  EXPECT_TRUE(consumer_statuses(open(database)).empty());
}

TEST_F(Archive, AStreamCarriesOneBackupAndNoDamage) {
  output({"apply", "-"}, transaction(put_task(1)));
  const std::string bytes = output({"backup", "-"});
  const std::string path = fresh();
  std::string flipped = bytes;
  flipped[bytes.size() / 2] ^= 1;
  for (const std::string& bad : {std::string(), bytes.substr(0, bytes.size() - 1), flipped}) {
    EXPECT_TRUE(failed_with(run(wakedb_with({"restore", "-", path}), bad), 3, {"stream"}));
  }
  EXPECT_EQ(run(wakedb_with({"restore", "-", path}), bytes).out, "{\"revision\":1}\n");
  EXPECT_EQ(digest_at(path), digest_at(database));

  std::stringstream stream;
  EXPECT_EQ(save_backup(database, stream), 1U);
  stream << "rest";
  EXPECT_EQ(load_backup(stream, fresh()), 1U);
  std::string rest;
  stream >> rest;
  EXPECT_EQ(rest, "rest");
}

TEST_F(Archive, AScratchCopyThatAKillLeftIsRemoved) {
  std::filesystem::create_directories(directory / ".wakedb-scratch-killed/copy");
  output({"archive", target});
  for (const auto& entry : std::filesystem::directory_iterator(directory.path())) {
    EXPECT_FALSE(contains(entry.path().filename().string(), "scratch"));
  }
}

TEST_F(Archive, ARestoredDatabaseIsNotWrittenOnceItCanBeOpened) {
  put_and_archive(open(database), 3);
  for (const Revision revision : {0U, 3U}) {
    const std::string path = restored({.to = revision, .take_over = true});
    const auto finished = std::filesystem::last_write_time(path + "/identity");
    EXPECT_FALSE(std::filesystem::exists(path + "/control")) << "nothing has opened it";
    for (const auto& file : std::filesystem::directory_iterator(path + "/log")) {
      EXPECT_LE(file.last_write_time(), finished);
    }
    EXPECT_EQ(archive(open(path), *store).revision, revision);
    archive(open(database), *store, {.take_over = true});
  }
}

TEST_F(Archive, ATimeMeansWhatItDoesInTheDatabaseAfterAClockWasWrong) {
  const Database db = open(database);
  // The clock is years behind for revision 3, which ends the base, and for 6 and 12, in runs.
  for (Revision revision = 1; revision <= 13; ++revision) {
    clock.skew(revision == 3 || revision == 6 || revision == 12 ? -std::chrono::days(9000) : 0h);
    put(db);
    if (revision >= 3) archive(db, *store);
  }
  for (const int minute : {1, 2, 4, 5, 7, 11, 13}) {
    const Time time = ManualClock::start + std::chrono::minutes(minute) + 30s;
    EXPECT_EQ(restore(*store, fresh(), {.to = time}), db.revision_at(time)) << minute;
  }
}

}  // namespace
}  // namespace wakedb::testing
