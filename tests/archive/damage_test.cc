#include <csignal>
#include <map>
#include <random>

#include "archive/archive_fixture.h"
#include "support/files.h"
#include "support/seed.h"

namespace wakedb::testing {
namespace {

TEST_F(Archive, VerifyFindsAnyMissingOrDamagedFile) {
  const Database db = open(database);
  put_and_archive(db, 3);
  put_and_archive(open(restored({.take_over = true})), 2);
  const Words names = files_ending("");
  ASSERT_EQ(names.size(), 9U);
  for (const std::string& name : names) {
    const std::string path = target + "/" + name;
    EXPECT_EQ(std::filesystem::status(path).permissions(), std::filesystem::perms{0600});
    const std::string sound = read_file(path);
    const auto is_found = [&] {
      return throws(ErrorCode::damaged, {name}, [&] { verify_archive(*store); });
    };
    std::filesystem::remove(path);
    EXPECT_TRUE(is_found());
    write_file(path, sound.substr(0, sound.size() - 1));
    EXPECT_TRUE(is_found());
    for (const std::size_t at : {std::size_t{20}, sound.size() - 1}) {
      std::string flipped = sound;
      flipped[at] ^= 1;
      write_file(path, flipped);
      EXPECT_TRUE(is_found());
    }
    write_file(path, sound);
  }
  store->remove(files_ending(".index"));
  EXPECT_EQ(open(restored()).revision(), 5U) << "the spare index is enough";
  store->remove(files_ending(".spare"));
  EXPECT_TRUE(failed_with(run(wakedb_with({"verify", "--archive", target})), 3,
                          {"list of contents", ".index"}));
}

TEST_F(Archive, TheArchiverFindsAGapAndMendsIt) {
  const Database db = open(database);
  put_and_archive(db, 4);
  store->remove({files_ending(".run").at(1)});
  const std::string path = fresh();
  EXPECT_TRUE(throws(ErrorCode::damaged, {".run"}, [&] { restore(*store, path); }));
  EXPECT_EQ(archive(db, *store).lost_files, 1U);
  EXPECT_EQ(verify_archive(*store), (Ranges{{1, 0, 4}}));
  restore(*store, path, {.to = Revision{3}});
  EXPECT_EQ(digest_at(path), digest(db, 0, 3).text);
}

TEST_F(Archive, ARunThatCannotBeJoinedIsReplaced) {
  const Database db = open(database);
  put_and_archive(db, 8);
  write_file(target + "/" + files_ending(".run").at(2), "rot");
  put(db);
  EXPECT_EQ(archive(db, *store).lost_files, 1U);
  EXPECT_EQ(verify_archive(*store), (Ranges{{1, 0, 9}}));
}

TEST_F(Archive, EveryListedRevisionRestoresAfterKillsPrunesAndRestores) {
  std::mt19937_64 random(seed());
  Database db = open(database);
  std::map<Revision, std::string> history{{0, digest_of(db)}};
  std::map<std::uint64_t, std::map<Revision, std::string>> lines;
  const auto check_all = [&] {
    for (const auto& [line, first, last] : verify_archive(*store)) {
      for (Revision revision = first; revision <= last; ++revision) {
        const std::string path = restored({.to = revision, .line = line});
        ASSERT_EQ(digest_at(path), lines.at(line).at(revision)) << line << ' ' << revision;
        std::filesystem::remove_all(path);
      }
    }
  };
  WatchedStore watched(target);
  int kills = 0;
  for (int round = 1; round <= rounds(20, 150); ++round) {
    const ArchiveOptions options{.keep = 12min};
    watched.hook = [left = random() % 10](std::string_view, std::string_view) mutable {
      if (left-- == 0) throw Killed();
    };
    put(db, "", static_cast<int>(random() % 4));
    history[db.revision()] = digest_of(db);
    try {
      archive(db, watched, options);
    } catch (const Killed&) {
      ++kills;
      if (round > 1) verify_archive(*store);
    }
    if (round > 1 && random() % 2 == 0 && round % 10 != 0) continue;
    lines[archive(db, *store, options).line] = history;
    if (round % 10 == 0) check_all();
    if (random() % 4 != 0) continue;
    db = open(restored({.to = db.revision() - random() % std::min<Revision>(db.revision(), 4),
                        .take_over = true}));
  }
  EXPECT_GT(kills, 0);
}

TEST_F(Archive, AFollowerThatIsKilledGoesOnAndStopsCleanly) {
  const Database db = Database::open(database);
  for (const int signal : {SIGKILL, SIGKILL, SIGTERM}) {
    Process follower(command({"archive", target, "--follow", "--keep", "30d"}));
    put(db);
    ASSERT_TRUE(wait_for_consumer(db, "archive", db.revision(), 2min));
    put(db);
    ASSERT_TRUE(wait_for_consumer(db, "archive", db.revision(), 2min));
    put(db);
    follower.signal(signal);
    EXPECT_EQ(follower.wait().exit_code, signal == SIGTERM ? 0 : 128 + signal);
  }
  EXPECT_EQ(run(wakedb_with({"verify", "--archive", target})).out,
            "{\"line\":1,\"first\":0,\"last\":9}\n");
  EXPECT_EQ(digest_at(restored()), digest_of(db));
}

TEST_F(Archive, AGapIsMendedAlthoughItsBaseWasInterrupted) {
  const Database db = open(database);
  put_and_archive(db, 4);
  store->remove({files_ending(".run").at(1)});
  WatchedStore watched(target);
  watched.hook = [&, parts = 0](std::string_view call, std::string_view name) mutable {
    if (call != "put" || !name.ends_with(".base")) return;
    if (++parts == 2) throw Killed();
    // This is sent beside the base, with an index that no longer names the lost run.
    put(db);
  };
  EXPECT_THROW(archive(db, watched), Killed);
  put_and_archive(db, 1);
  EXPECT_EQ(verify_archive(*store), (Ranges{{1, 0, 6}}));
  EXPECT_EQ(digest_at(restored()), digest_of(db));
}

TEST_F(Archive, ARebuildThatLosesARowOrGetsItBackIsFollowedByABase) {
  const std::string copy = database + ".backup";
  {
    const Database db = open(database);
    put(db, "", 1);
    output({"apply", "-"}, transaction(put_task(7, R"(,"token":"to-be-lost")")));
    output({"apply", "-"}, transaction(put_task(6, R"(,"token":"to-be-lost")")));
    put(db);
    archive(db, *store);
    db.trim(4);
    pack(db);
  }
  backup(database, copy);
  const auto rows_restored_after_a_put = [&](int id) {
    const Database db = open(database);
    put(db, "", id);
    archive(db, *store);
    EXPECT_EQ(tasks_in(open(restored())), tasks_in(db));
    EXPECT_NO_THROW(verify_database(database));
    const Words bases = files_ending(".base");
    archive(db, *store);
    EXPECT_EQ(files_ending(".base"), bases);
    return tasks_in(db).size();
  };
  std::string tables = read_file(database + "/tables.mdb");
  for (std::size_t at = 0; (at = tables.find("to-be-lost")) != tables.npos;) tables[at] = 'X';
  write_file(database + "/tables.mdb", tables);
  ASSERT_FALSE(repair(database, {}).losses.empty());
  EXPECT_EQ(rows_restored_after_a_put(7), 3U);
  ASSERT_TRUE(repair(database, {.backup = copy}).losses.empty());
  EXPECT_EQ(rows_restored_after_a_put(6), 4U);
}

TEST_F(Archive, ARestoreDoesWithoutADamagedFileThatOthersCanStandInFor) {
  const Database db = open(database);
  put_and_archive(db, 3);
  const Words runs = files_ending(".run");
  archive(db, *store, {.new_base = true});
  put_and_archive(db, 1);
  const std::string base = files_ending(".base").back();
  const std::string sound = store->get(base).value();
  write_file(target + "/" + base, "rot");
  EXPECT_EQ(digest_at(restored()), digest_of(db));
  write_file(target + "/" + base, sound);
  store->remove(runs);
  EXPECT_EQ(digest_at(restored({.to = Revision{2}})), digest(db, 0, 2).text);
}

TEST_F(Archive, AfterAPowerCutARestoreUsesAnEarlierIndexAndNamesTheLastSoundRevision) {
  const Database db = open(database);
  WatchedStore watched(target);
  watched.settling = 1h;
  for (int i = 0; i < 9; ++i) {
    put(db);
    archive(db, watched);
  }
  // The last joins all the others.
  const Words runs = files_ending(".run");
  ASSERT_EQ(runs.size(), 8U);
  for (const std::string& run : {runs[6], runs[7]}) write_file(target + "/" + run, "");
  EXPECT_TRUE(throws(ErrorCode::damaged, {runs[7], "--to 7"}, [&] { restored(); }));
  EXPECT_EQ(digest_at(restored({.to = Revision{7}})), digest(db, 0, 7).text);
  EXPECT_TRUE(
      throws(ErrorCode::damaged, {runs[7]}, [&] { restored({.to = ManualClock::start + 5min}); }));
}

}  // namespace
}  // namespace wakedb::testing
