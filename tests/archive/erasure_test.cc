#include <wakedb/replica.h>

#include <map>
#include <random>
#include <thread>

#include "archive/archive_fixture.h"
#include "support/eventually.h"
#include "support/seed.h"
#include "support/stored_bytes.h"

namespace wakedb::testing {
namespace {

constexpr std::string_view ana = "ana-the-customer";

class ArchivedErasure : public Archive {
 protected:
  /// Revisions 1 and 2 are task 7's, and 3 is another's.
  void archive_ana(const Database& db) {
    archive(db, *store);
    put(db, std::string(ana), 7);
    put(db, std::string(ana), 7);
    put_and_archive(db, 1);
    ASSERT_TRUE(is_stored_anywhere(target, ana));
  }

  std::map<int, std::string> tasks_at(Revision revision, std::uint64_t line = 1) {
    const std::string path = restored({.to = revision, .line = line});
    verify_database(path);
    auto tasks = tasks_in(open(path));
    std::filesystem::remove_all(path);
    return tasks;
  }

  void expect_ana_is_gone(const Ranges& ranges) {
    EXPECT_FALSE(is_stored_anywhere(target, ana));
    EXPECT_EQ(verify_archive(*store), ranges);
    EXPECT_EQ(tasks_at(2).size(), 0U);
    const auto tasks = tasks_at(3);
    EXPECT_EQ(tasks.size(), 1U);
    EXPECT_TRUE(tasks.contains(0));
  }

  /// A copy that has never had an archive's consumer.
  Database stranger() {
    const std::string path = fresh();
    backup(database, path);
    Database copy = open(path);
    drop_consumer(copy, "archive");
    return copy;
  }

  static bool owes_anything(const Database& db) {
    return std::ranges::any_of(std::filesystem::directory_iterator(db.path()), [](auto& file) {
      return file.path().filename().string().starts_with("owed.");
    });
  }
};

TEST_F(ArchivedErasure, KeepsThePointsBelowTheDatabasesFloor) {
  const Database db = open(database);
  archive_ana(db);
  const std::string signed_before = digest(db, 0, 3).text;
  db.trim(3);
  put(db, "nobody", 7);
  forget_task(db, 7);
  EXPECT_TRUE(owes_anything(db));
  put_and_archive(db, 2);
  EXPECT_FALSE(owes_anything(db));
  expect_ana_is_gone({{1, 0, 7}});
  EXPECT_EQ(digest(open(restored({.to = Revision{3}})), 0, 3).text, signed_before);
  EXPECT_EQ(tasks_in(open(restored({.to = ManualClock::start + 190s}))), tasks_at(3));
  EXPECT_EQ(tasks_in(open(restored())), tasks_in(db));
}

TEST_F(ArchivedErasure, ReachesARowThatTheDatabaseHasTrimmed) {
  const Database db = open(database);
  archive_ana(db);
  erase(db, 7);
  put_and_archive(db, 1);
  db.trim(5);
  pack(db);
  const Finished forgotten =
      attempt({"forget", "tasks", "web", "7", "--actor", "a", "--reason", "r"});
  EXPECT_TRUE(failed_with(forgotten, 1, {"no history", "archive"}));
  archive(db, *store);
  expect_ana_is_gone({{1, 0, 5}});
}

TEST_F(ArchivedErasure, ReachesEveryLineAndLeavesOtherFilesAlone) {
  const Database db = open(database);
  archive_ana(db);
  const Database second = open(restored({.to = Revision{0}, .take_over = true}));
  const Words of_first_line = files_ending("");
  put_and_archive(second, 2);
  Words of_second_line = files_ending(".run");
  std::erase_if(of_second_line,
                [&](auto& name) { return std::ranges::count(of_first_line, name); });
  forget_task(second, 7);
  archive(second, *store);
  expect_ana_is_gone({{1, 0, 3}, {2, 0, 2}});
  EXPECT_EQ(files_ending(".run"), of_second_line);
}

TEST_F(ArchivedErasure, FromBeforeATakeOverReachesTheEarlierLines) {
  archive_ana(open(database));
  const Database other = stranger();
  put(other, "nobody", 7);
  erase(other, 7);
  other.trim(2);
  forget_task(other, 7);
  archive(other, *store, {.take_over = true});
  expect_ana_is_gone({{1, 0, 3}, {2, 2, 6}});
}

TEST_F(ArchivedErasure, TakesNoRowThatOnlyHasTheSameRevisionInAnotherLine) {
  const Database db = open(database);
  archive_ana(db);
  const Database other = stranger();
  put_and_archive(db, 2);
  put(other, "bo", 5);
  erase(other, 5);
  forget_task(other, 5);
  archive(other, *store, {.take_over = true});
  EXPECT_EQ(digest_at(restored({.line = 1})), digest_of(db));
}

TEST_F(ArchivedErasure, WhoseKeyIsUnknownIsReportedIfAnEarlierLineMayHaveIt) {
  const Database db = open(database);
  archive(db, *store);
  const Database other = stranger();
  archive_ana(db);
  put(other, std::string(ana), 7);
  erase(other, 7);
  forget_task(other, 7);
  std::string notices;
  archive(other, *store,
          {.take_over = true, .on_notice = [&](const std::string& text) { notices += text; }});
  EXPECT_TRUE(contains(notices, "revision 3") && contains(notices, "forget those keys again"));
  forget_task(other, 7);
  archive(other, *store);
  expect_ana_is_gone({{1, 0, 3}, {2, 0, 3}});
}

TEST_F(ArchivedErasure, ThatCannotBeTracedStopsATakeOver) {
  archive_ana(open(database));
  const Database other = stranger();
  erase(other, 7);
  forget_task(other, 7);
  other.trim(other.revision());
  const Words before = files_ending("");
  EXPECT_TRUE(throws(ErrorCode::other_history, {"revision 5", "new target"},
                     [&] { archive(other, *store, {.take_over = true}); }));
  EXPECT_EQ(files_ending(""), before);
}

TEST_F(ArchivedErasure, ReachesTheArchiveOfAReplica) {
  const Database db = open(database);
  const Database replica = create_replica(fresh(), first_record(db), {.clock = &clock});
  const auto replicate = [&] {
    append_record(replica, db.read_log(replica.revision()).next(Wait::none())->record()).wait();
    archive(replica, *store);
  };
  for (const int id : {7, 7, 0, 7}) {
    put(db, id == 7 && db.revision() < 2 ? std::string(ana) : "", id);
    replicate();
  }
  replica.trim(4);
  forget_task(db, 7);
  replicate();
  expect_ana_is_gone({{1, 0, 5}});
  EXPECT_EQ(tasks_at(4), tasks_in(db));
}

TEST_F(ArchivedErasure, ReachesATableThatWasRenamedOrDropped) {
  const std::string tasks = read_file(data_path("cli/tasks.fbs"));
  const auto migrate = [&](const std::string& stored) {
    output({"migrate", "--schema", "-", "--allow-drop"},
           stored.empty() ? tasks
                          : tasks + "table Beat (stored: " + stored +
                                R"(, primary_key: "id") { id: int; note: string; })");
  };
  const auto forget_row = [&](const std::string& id) {
    output({"forget", "pulses", id, "--actor", "a", "--reason", "r", "--force"});
    output({"archive", target});
  };
  migrate(R"("beats")");
  output({"apply", "-"}, transaction(put_beat(1, ana) + "," + put_beat(2, "bo-the-customer") + "," +
                                     put_beat(3, "stays")));
  output({"trim", "--through", "2"});
  output({"archive", target});
  migrate(R"("pulses", renamed_from: "beats")");
  output({"apply", "-"}, transaction(R"({"delete":"pulses","key":[1]})"));
  forget_row("1");
  EXPECT_FALSE(is_stored_anywhere(target, ana));
  migrate("");
  output({"archive", target});
  forget_row("2");
  EXPECT_FALSE(is_stored_anywhere(target, "bo-the-customer"));
  EXPECT_EQ(verify_archive(*store), (Ranges{{1, 2, 7}}));
  for (Revision revision = 2; revision <= 7; ++revision) {
    verify_database(restored({.to = revision}));
  }
  database = restored({.to = Revision{2}});
  EXPECT_EQ(output({"scan", "beats"}), "{\"id\":3,\"note\":\"stays\"}\n");
}

TEST_F(ArchivedErasure, TakesWhatAReconcilerNotedOfTheRow) {
  const Database db = open(database);
  archive_ana(db);
  db.write({}, [&](WriteTxn& txn) { txn.set_note("mailer", "wakedb/key/1", ana); });
  put_and_archive(db, 1);
  db.write({}, [&](WriteTxn& txn) { txn.drop_consumer("mailer"); });
  erase(db, 7);
  forget_task(db, 7);
  archive(db, *store);
  expect_ana_is_gone({{1, 0, 6}});
}

TEST_F(ArchivedErasure, TakesWhatAReconcilerNotedOfARowThatNoBaseHas) {
  const Database db = open(database);
  put(db, std::string(ana), 7);
  erase(db, 7);
  put(db);
  db.trim(3);
  // The note is in the tables of one base, in a run, and in the log of the next base.
  db.write({}, [&](WriteTxn& txn) { txn.set_note("mailer", "wakedb/key/1", ana); });
  put_and_archive(db, 2);
  db.write({}, [&](WriteTxn& txn) { txn.erase_note("mailer", "wakedb/key/1"); });
  put_and_archive(db, 1, {.new_base = true});
  put_and_archive(db, 1);
  db.trim(7);
  forget_task(db, 7);
  archive(db, *store);
  EXPECT_FALSE(is_stored_anywhere(target, ana));
  ASSERT_EQ(verify_archive(*store), (Ranges{{1, 3, 7}}));
  for (Revision revision = 3; revision <= 7; ++revision) {
    EXPECT_EQ(tasks_at(revision).size(), 1U);
  }
}

TEST_F(ArchivedErasure, TakesWhatAReconcilerNotedOfATrimmedRowFromTheDatabaseToo) {
  const Database db = open(database);
  archive_ana(db);
  erase(db, 7);
  put_and_archive(db, 1);
  db.trim(db.revision());
  EXPECT_FALSE(forget_task(db, 7).revision);
  db.write({}, [&](WriteTxn& txn) { txn.set_note("mailer", "wakedb/key/1", ana); });
  put_and_archive(db, 1);
  db.write({}, [&](WriteTxn& txn) { txn.erase_note("mailer", "wakedb/key/1"); });
  const Forgotten forgotten = forget_task(db, 7);
  EXPECT_EQ(forgotten.revision, db.revision());
  EXPECT_EQ(forgotten.rows, 0U);
  EXPECT_TRUE(contains(output({"log", "--reverse", "--limit", "1"}), R"("forgot":0,)"));
  EXPECT_FALSE(forget_task(db, 7).revision);
  archive(db, *store);
  EXPECT_FALSE(is_stored_anywhere(database, ana));
  EXPECT_FALSE(is_stored_anywhere(target, ana));
  EXPECT_NO_THROW(verify_database(database));
  EXPECT_EQ(tasks_in(open(restored())), tasks_in(db));
}

TEST_F(ArchivedErasure, TakesWhatAReconcilerNotedOfARowThatHasExpired) {
  add_beats_table();
  const Database db = open(database);
  const Schema schema = db.schema();
  const RowBuffer beat = row_from_json(schema.table("beats"), R"({"id":1})");
  db.write({.type = "AddTask"}, [&](WriteTxn& txn) { txn.put(beat.row()); });
  db.write({.type = "AddTask"}, [&](WriteTxn& txn) { txn.erase(schema.table("beats"), {1}); });
  pack(db);
  put(db);
  pack(db);
  ASSERT_GE(db.snapshot().floor("beats"), 3U);
  db.write({}, [&](WriteTxn& txn) { txn.set_note("mailer", "wakedb/key/1", ana); });
  put_and_archive(db, 1);
  db.write({}, [&](WriteTxn& txn) { txn.erase_note("mailer", "wakedb/key/1"); });
  put_and_archive(db, 1);
  db.trim(6);
  forget(db, "beats", {{1}}, {});
  archive(db, *store);
  EXPECT_FALSE(is_stored_anywhere(target, ana));
  EXPECT_EQ(tasks_at(5).size(), 1U);
}

TEST_F(ArchivedErasure, TakesWhatAKilledRcloneLeftOfAFile) {
  const Database db = open(database);
  archive_ana(db);
  const std::string run = files_ending(".run").at(0);
  store->put(run + ".5f3c9a1e.partial", store->get(run).value());
  erase(db, 7);
  forget_task(db, 7);
  archive(db, *store);
  expect_ana_is_gone({{1, 0, 5}});
}

TEST_F(ArchivedErasure, HoldsUpNoCommitWhileItsFilesSettle) {
  const Database db = open(database);
  archive_ana(db);
  erase(db, 7);
  const Revision erasure = forget_task(db, 7).revision.value();
  WatchedStore watched(target);
  watched.settling = 1h;
  const std::jthread follower(
      [&](const std::stop_token& stop) { archive(db, watched, {.follow = true, .stop = stop}); });
  for (int round = 0; round < 3; ++round) {
    ASSERT_TRUE(eventually([&] { return archived_ranges(*store).at(0).last == db.revision(); }));
    EXPECT_TRUE(owes_anything(db));
    EXPECT_LT(db.snapshot().consumer_position("archive")->revision, erasure);
    put(db);
  }
  clock.advance(watched.settling);
  ASSERT_TRUE(wait_for_consumer(db, "archive", db.revision()));
  EXPECT_FALSE(owes_anything(db));
  expect_ana_is_gone({{1, 0, 8}});
}

TEST_F(ArchivedErasure, WaitsForADiskThatIsUnmountedMeanwhile) {
  const Database db = open(database);
  archive_ana(db);
  erase(db, 7);
  forget_task(db, 7);
  const std::string away = fresh();
  WatchedStore watched(target);
  watched.hook = [&, done = false](std::string_view call, std::string_view name) mutable {
    if (call == "get" && name.ends_with(".run") && !std::exchange(done, true)) {
      std::filesystem::rename(target, away);
    }
  };
  std::stop_source stop;
  const auto mount = [&](const std::string& text) {
    EXPECT_TRUE(contains(text, "vanished"));
    std::filesystem::rename(away, target);
    stop.request_stop();
  };
  archive(db, watched, {.follow = true, .stop = stop.get_token(), .on_notice = mount});
  expect_ana_is_gone({{1, 0, 5}});
}

TEST_F(ArchivedErasure, IsOwedToEachArchiveUntilItsConsumerIsDropped) {
  const Database db = open(database);
  archive_ana(db);
  archive(db, *directory_store(fresh()), {.consumer = "second"});
  erase(db, 7);
  forget_task(db, 7);
  archive(db, *store);
  EXPECT_TRUE(owes_anything(db));
  drop_consumer(db, "second");
  pack(db);
  EXPECT_FALSE(owes_anything(db));
}

TEST_F(ArchivedErasure, LeavesAllElseAsItWasAfterKillsTrimsAndRenewedBases) {
  std::mt19937_64 random(seed());
  const Database db = open(database);
  archive(db, *store);
  WatchedStore watched(target);
  std::map<Revision, std::map<int, std::string>> history{{0, {}}};
  std::map<int, int> lives;
  const auto name_of = [&](int id) {
    return "customer-" + std::to_string(id) + "-life-" + std::to_string(lives[id]) + "-";
  };
  for (int round = 1; round <= rounds(24, 120); ++round) {
    const int id = static_cast<int>(random() % 3);
    std::string gone;
    if (random() % 4 == 0) {
      erase(db, id);
      history[db.revision()] = tasks_in(db);
      if (random() % 2 == 0) db.trim(archive(db, *store).revision);
      forget_task(db, id);
      for (auto& [revision, tasks] : history) tasks.erase(id);
      history[db.revision()] = tasks_in(db);
      gone = name_of(id);
      ++lives[id];
    }
    put(db, name_of(id), id);
    history[db.revision()] = tasks_in(db);
    watched.settling = std::chrono::seconds(random() % 2 * 100);
    watched.hook = [left = random() % 40](std::string_view, std::string_view) mutable {
      if (left-- == 0) throw Killed();
    };
    try {
      archive(db, watched, {.new_base = random() % 6 == 0});
    } catch (const Killed&) {
      archive(db, *store);
    }
    EXPECT_TRUE(gone.empty() || !is_stored_anywhere(target, gone)) << gone;
  }
  ASSERT_EQ(verify_archive(*store), (Ranges{{1, 0, db.revision()}}));
  for (const auto& [revision, tasks] : history) EXPECT_EQ(tasks_at(revision), tasks) << revision;
}

}  // namespace
}  // namespace wakedb::testing
