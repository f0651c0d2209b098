#include <future>
#include <latch>

#include "archive/archive_fixture.h"

namespace wakedb::testing {
namespace {

TEST_F(Archive, WritesAfterARestoreStartALineAndTheOldOneStays) {
  const Database db = open(database);
  put_and_archive(db, 4);
  const Database second = open(restored({.to = Revision{2}, .take_over = true}));
  put_and_archive(second, 3);
  EXPECT_EQ(verify_archive(*store), (Ranges{{1, 0, 4}, {2, 0, 5}}));
  EXPECT_EQ(digest_at(restored()), digest_of(second));
  EXPECT_EQ(digest_at(restored({.line = 1})), digest_of(db));
  EXPECT_TRUE(throws(ErrorCode::not_found, {"0 to 4 in line 1", "--line"},
                     [&] { restored({.to = Revision{6}}); }));
  EXPECT_TRUE(throws(ErrorCode::other_history, {"line 2"}, [&] { archive(db, *store); }));
  EXPECT_EQ(archive(db, *store, {.take_over = true}).line, 3U);
}

TEST_F(Archive, RefusesASecondDatabase) {
  const Database db = open(database);
  put_and_archive(db, 1);
  const std::string copy = fresh();
  backup(database, copy);
  for (const Database& other : {open(copy), Database::create(fresh(), db.schema())}) {
    EXPECT_TRUE(throws(ErrorCode::other_history, {"--take-over"}, [&] { archive(other, *store); }));
  }
  EXPECT_EQ(verify_archive(*store), (Ranges{{1, 0, 1}}));
}

TEST_F(Archive, AnErasureInACopyOfTheFilesDoesNotEmptyTheArchive) {
  put_and_archive(open(database), 1);
  const std::string copy = copy_of_files();
  const Database db = open(database);
  put_and_archive(db, 4);
  const Database other = open(copy);
  // At first the copy is behind the archive, and then it is ahead.
  for (int i = 0; i < 3; ++i) {
    put(other);
    forget(other, "tasks", {{"web", 0}}, {.force = true});
    EXPECT_TRUE(throws(ErrorCode::other_history, {"--take-over"}, [&] { archive(other, *store); }));
  }
  EXPECT_EQ(digest_at(restored()), digest_of(db));

  put(db);
  forget(db, "tasks", {{"web", 0}}, {.force = true});
  EXPECT_EQ(archive(db, *store).line, 1U) << "an erasure of the last record sent is no other way";
}

TEST_F(Archive, TheConsumerClaimsNothingBeforeALinesFirstBase) {
  WatchedStore broken(target);
  broken.hook = [](std::string_view, std::string_view name) {
    if (name.ends_with(".base")) throw Error(ErrorCode::io, "the network is down");
  };
  const auto lag_after_failure = [&](const Database& db) {
    EXPECT_TRUE(throws(ErrorCode::io, {"network"}, [&] { archive(db, broken); }));
    return consumer_status(db, "archive").value().lag;
  };
  const Database db = open(database);
  put(db);
  EXPECT_EQ(lag_after_failure(db), 1U);
  archive(db, *store);

  const Database second = open(restored({.take_over = true}));
  put(second);
  forget(second, "tasks", {{"web", 0}}, {.force = true});
  EXPECT_EQ(lag_after_failure(second), 2U);
}

TEST_F(Archive, OfTwoDatabasesThatRaceOneWithdraws) {
  const Database db = open(database);
  put_and_archive(db, 2);
  const Database rival = open(restored({.take_over = true}));
  put(db);
  put(rival);
  WatchedStore watched(target);
  bool raced = false;
  watched.hook = [&](std::string_view call, std::string_view name) {
    if (call == "put" && name.ends_with(".run") && !std::exchange(raced, true)) {
      archive(rival, *store);
    }
  };
  EXPECT_TRUE(throws(ErrorCode::conflict, {"another database"}, [&] { archive(db, watched); }));
  EXPECT_EQ(verify_archive(*store), (Ranges{{1, 0, 2}, {2, 0, 3}}));
  EXPECT_EQ(digest_at(restored()), digest_of(rival));
}

TEST_F(Archive, ATrialRestoreCannotDisplaceTheLiveDatabase) {
  output({"archive", target});
  const std::string drill = fresh();
  const std::string successor = fresh();
  ASSERT_EQ(run(wakedb_with({"restore", target, drill})).exit_code, 0);
  EXPECT_TRUE(failed_with(run(wakedb_with({"archive", drill, target, "--follow"})), 4,
                          {"nothing was archived", "--take-over"}));
  EXPECT_EQ(archive(open(drill), *directory_store(fresh())).line, 1U);
  output({"apply", "-"}, transaction(put_task(1)));
  EXPECT_EQ(output({"archive", target}), "{\"revision\":1,\"line\":1}\n");

  const Database too_late = open(restored({.take_over = true}));
  ASSERT_EQ(run(wakedb_with({"restore", target, successor, "--take-over"})).exit_code, 0);
  EXPECT_EQ(run(wakedb_with({"archive", successor, target})).out, "{\"revision\":1,\"line\":2}\n");
  EXPECT_TRUE(is_refused(too_late));
}

TEST_F(Archive, ACopyOfTheFilesCannotHideItsOwnWayBehindATrim) {
  put_and_archive(open(database), 1);
  const Database other = open(copy_of_files());
  const Database db = open(database);
  put_and_archive(db, 2);
  for (int i = 0; i < 4; ++i) put(other);
  other.trim(other.revision(), {.force = true});
  EXPECT_TRUE(is_refused(other));
  EXPECT_EQ(verify_archive(*store), (Ranges{{1, 0, 3}}));
  EXPECT_EQ(archive(other, *store, {.take_over = true}).line, 2U);
}

TEST_F(Archive, TheIndexOfAStaleWriterThatIsKilledDoesNotCount) {
  const Database db = open(database);
  put_and_archive(db, 1);
  // The live database gets one index ahead, and then several.
  for (const int rounds_ahead : {1, 9}) {
    const Database stale = open(restored({.take_over = true}));
    WatchedStore watched(target);
    bool has_written = false;
    watched.hook = [&](std::string_view call, std::string_view name) {
      if (has_written && call != "put") throw Killed();
      if (!name.ends_with(".index") || call != "put") return;
      // The part that is there already would stop the live database.
      store->remove({std::string(name)});
      clock.advance(-1h);
      put_and_archive(db, rounds_ahead);
      has_written = true;
    };
    EXPECT_THROW(archive(stale, watched), Killed);
    EXPECT_EQ(archived_ranges(*store), (Ranges{{1, 0, db.revision()}}));
    put_and_archive(db, 1);
    EXPECT_EQ(verify_archive(*store), (Ranges{{1, 0, db.revision()}}));
  }
}

TEST_F(Archive, TheLastCommitOfAWriterSparesTheFilesOfItsSuccessor) {
  const Database db = open(database);
  put_and_archive(db, 1);
  const Database successor = open(restored({.take_over = true}));
  put(db);
  std::latch base_is_sent(1);
  std::latch writer_is_done(1);
  WatchedStore second(target);
  second.hook = [&, lists = 0](std::string_view call, std::string_view) mutable {
    if (call != "list" || ++lists != 2) return;
    base_is_sent.count_down();
    writer_is_done.wait();
  };
  std::future<Archived> taken_over;
  WatchedStore first(target);
  // The successor begins between the first copy of the writer's index and its listing.
  first.hook = [&, lists = 0](std::string_view call, std::string_view) mutable {
    if (call != "list" || ++lists != 2) return;
    taken_over = std::async(std::launch::async, [&] { return archive(successor, second); });
    base_is_sent.wait();
  };
  EXPECT_NO_THROW(archive(db, first));
  writer_is_done.count_down();
  EXPECT_EQ(taken_over.get().lost_files, 0U);
  EXPECT_EQ(verify_archive(*store), (Ranges{{1, 0, 2}, {2, 0, 1}}));
}

}  // namespace
}  // namespace wakedb::testing
