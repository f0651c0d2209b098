#include <wakedb/admin.h>
#include <wakedb/archive.h>
#include <wakedb/consumer.h>
#include <wakedb/forget.h>
#include <wakedb/json.h>

#include <csignal>
#include <filesystem>
#include <functional>
#include <map>
#include <random>
#include <sstream>

#include "cli/cli_fixture.h"
#include "support/errors.h"
#include "support/eventually.h"
#include "support/manual_clock.h"
#include "support/seed.h"
#include "support/stored_bytes.h"

namespace wakedb::testing {
namespace {

using namespace std::chrono_literals;
using Ranges = std::vector<ArchivedRange>;

/// A directory store that tells a hook of each call before it makes it.
class WatchedStore final : public ArchiveStore {
 public:
  explicit WatchedStore(const std::string& path) : inner_(directory_store(path)) {}

  std::vector<std::string> list() override {
    hook("list", "");
    return inner_->list();
  }
  std::optional<std::string> get(const std::string& name) override {
    hook("get", name);
    return inner_->get(name);
  }
  void put(const std::string& name, std::string_view bytes) override {
    inner_->put(name, bytes.substr(0, bytes.size() / 2));
    hook("put", name);
    inner_->put(name, bytes);
  }
  void remove(const std::vector<std::string>& names) override {
    for (const std::string& name : names) {
      hook("remove", name);
      inner_->remove({name});
    }
  }

  std::function<void(std::string_view call, std::string_view name)> hook = [](auto, auto) {};

 private:
  std::unique_ptr<ArchiveStore> inner_;
};

class Archive : public CliTest {
 protected:
  static void SetUpTestSuite() { keep_temporary_files_in_memory(); }

  Database open(const std::string& path) { return Database::open(path, {.clock = &clock}); }

  /// Commits one revision, a minute after the last.
  void put(const Database& db, const std::string& owner = "", int id = 0) {
    clock.advance(1min);
    const Schema schema = db.schema();
    const RowBuffer row = row_from_json(
        schema.table("tasks"), R"({"project":"web","id":)" + std::to_string(id) + R"(,"owner":")" +
                                   owner + std::to_string(++serial) + R"("})");
    db.write({.type = "AddTask"}, [&](WriteTxn& txn) { txn.put(row.row()); });
  }

  void put_and_archive(const Database& db, int times, const ArchiveOptions& options = {}) {
    for (int i = 0; i < times; ++i) {
      put(db);
      archive(db, *store, options);
    }
  }

  std::string fresh() { return directory / ("copy" + std::to_string(++serial)); }

  std::string restored(const RestoreOptions& options = {}) {
    std::string path = fresh();
    restore(*store, path, options);
    return path;
  }

  static std::string digest_of(const Database& db) { return digest(db, 0, db.revision()).text; }
  static std::string digest_at(const std::string& path) {
    return digest_of(Database::open(path, {.read_only = true}));
  }

  Words files_ending(std::string_view ending) const {
    Words names = store->list();
    std::erase_if(names, [&](const std::string& name) { return !name.ends_with(ending); });
    std::ranges::sort(names);
    return names;
  }

  ManualClock clock;
  int serial = 0;
  std::string target = directory / "archive";
  std::unique_ptr<ArchiveStore> store = directory_store(target);
};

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

TEST_F(Archive, HoldsTheLogBackAndListsTheGapOfAForcedTrim) {
  const Database db = open(database);
  put_and_archive(db, 2);
  for (int i = 0; i < 3; ++i) put(db);
  EXPECT_EQ(consumer_status(db, "archive").value().lag, 3U);
  EXPECT_TRUE(throws(ErrorCode::conflict, {"archive"}, [&] { db.trim(4); }));
  db.trim(4, {.force = true});
  std::string notices;
  archive(db, *store, {.on_notice = [&](const std::string& text) { notices += text; }});
  EXPECT_TRUE(contains(notices, "after revision 2 is no longer whole"));
  EXPECT_EQ(verify_archive(*store), (Ranges{{1, 0, 2}, {1, 4, 5}}));
  EXPECT_EQ(open(restored({.to = Revision{4}})).revision(), 4U);
  EXPECT_TRUE(throws(ErrorCode::not_found, {}, [&] { restored({.to = Revision{3}}); }));
  EXPECT_TRUE(throws(ErrorCode::trimmed, {}, [&] { restored({.to = ManualClock::start + 3min}); }));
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

TEST_F(Archive, WritesAfterARestoreStartALineAndTheOldOneStays) {
  const Database db = open(database);
  put_and_archive(db, 4);
  const Database second = open(restored({.to = Revision{2}}));
  put_and_archive(second, 3);
  EXPECT_EQ(verify_archive(*store), (Ranges{{1, 0, 4}, {2, 0, 5}}));
  EXPECT_EQ(digest_at(restored()), digest_of(second));
  EXPECT_EQ(digest_at(restored({.line = 1})), digest_of(db));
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
  const std::string copy = fresh();
  put_and_archive(open(database), 1);
  std::filesystem::copy(database, copy, std::filesystem::copy_options::recursive);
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

  const Database second = open(restored());
  put(second);
  forget(second, "tasks", {{"web", 0}}, {.force = true});
  EXPECT_EQ(lag_after_failure(second), 2U);
}

TEST_F(Archive, OfTwoDatabasesThatRaceOneWithdraws) {
  const Database db = open(database);
  put_and_archive(db, 2);
  const Database rival = open(restored());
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

TEST_F(Archive, PruningKeepsTheWholeAgeAndNoMore) {
  const Database db = open(database);
  for (int i = 0; i < 30; ++i) {
    put_and_archive(db, 1, {.keep = 10min});
    db.trim(db.revision());
  }
  const ArchivedRange range = verify_archive(*store).at(0);
  EXPECT_GT(range.first, 10U);
  EXPECT_LE(range.first, 20U);
  for (Revision revision = range.first; revision <= 30; ++revision) {
    EXPECT_EQ(verify_database(restored({.to = revision})).revision, revision);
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

TEST_F(Archive, CommitsDoNotWaitForABase) {
  const Database db = open(database);
  put_and_archive(db, 1);
  WatchedStore watched(target);
  std::vector<Revision> archived;
  watched.hook = [&](std::string_view call, std::string_view name) {
    if (call != "put" || !name.ends_with(".base")) return;
    archived.push_back(archived_ranges(*store).at(0).last);
    put(db);
  };
  archive(db, watched, {.new_base = true});
  EXPECT_EQ(archived, (std::vector<Revision>{1, 2}));
  EXPECT_EQ(verify_archive(*store), (Ranges{{1, 0, 3}}));
  EXPECT_EQ(digest_at(restored()), digest_of(db));
}

TEST_F(Archive, VerifyFindsAnyMissingOrDamagedFile) {
  const Database db = open(database);
  put_and_archive(db, 3);
  put_and_archive(open(restored()), 2);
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
  EXPECT_TRUE(failed_with(run(wakedb_with({"verify", "--archive", target})), 3, {"index"}));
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

TEST_F(Archive, AnErasureReachesEveryLine) {
  const Database db = open(database);
  archive(db, *store);
  put(db, "ana-the-customer", 7);
  put_and_archive(db, 1);
  ASSERT_TRUE(is_stored_anywhere(target, "ana-the-customer"));
  const Database second = open(restored());
  put(second, "nobody", 7);
  forget(second, "tasks", {{"web", 7}}, {.force = true});
  put_and_archive(second, 2);
  EXPECT_FALSE(is_stored_anywhere(target, "ana-the-customer"));
  EXPECT_EQ(verify_archive(*store), (Ranges{{2, 0, 6}}));
  EXPECT_EQ(digest_at(restored()), digest_of(second));
  EXPECT_FALSE(is_stored_anywhere(restored({.to = Revision{2}}), "ana-the-customer"));
}

TEST_F(Archive, EveryListedRevisionRestoresAfterKillsPrunesAndRestores) {
  struct Killed {};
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
    // Nothing in the archiver cleans up after this exception, so the store is left as by a kill.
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
    db = open(restored({.to = db.revision() - random() % std::min<Revision>(db.revision(), 4)}));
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

TEST_F(Archive, AFollowerWaitsOutAFailingStore) {
  const Database db = open(database);
  put(db);
  WatchedStore watched(target);
  std::stop_source stop;
  int failures = 0;
  watched.hook = [&](std::string_view call, std::string_view) {
    if (call == "put" && ++failures <= 3) throw Error(ErrorCode::io, "the network is down");
    if (failures > 3) stop.request_stop();
  };
  EXPECT_EQ(archive(db, watched, {.follow = true, .stop = stop.get_token()}).revision, 1U);
  EXPECT_EQ(digest_at(restored()), digest_of(db));
}

TEST_F(Archive, WorksThroughRclone) {
  std::filesystem::create_directory(target);
  const std::string config = directory / "rclone.conf";
  const std::string log = directory / "rclone.log";
  write_file(config, "");
  write_file(log, "");
  const ProcessOptions options{.environment = {"RCLONE_CONFIG=" + config}};
  const Process server({"/usr/bin/env", "rclone", "serve", "webdav", target, "--addr",
                        "127.0.0.1:0", "--log-file", log},
                       options);
  ASSERT_TRUE(eventually([&] { return contains(read_file(log), "http://127.0.0.1:"); }));
  const std::string said = read_file(log).substr(read_file(log).find("http://127.0.0.1:"));
  write_file(config, "[far]\ntype = webdav\nurl = " + said.substr(0, said.find('/', 8)) + "\n");

  const std::string remote = "rclone:far:state";
  output({"archive", target + "/state"});
  output({"apply", "-"}, transaction(put_task(1)));
  EXPECT_EQ(output({"archive", remote}, "", options), "{\"revision\":1,\"line\":1}\n");
  const std::string path = fresh();
  EXPECT_EQ(run(wakedb_with({"restore", remote, path}), "", options).out, "{\"revision\":1}\n");
  EXPECT_EQ(digest_at(path), digest_at(database));
  store = directory_store(target + "/state");
  EXPECT_EQ(store->list().size(), 5U);
  EXPECT_TRUE(failed_with(attempt({"archive", "s3://bucket"}), 2, {"rclone:REMOTE:PATH"}));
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

}  // namespace
}  // namespace wakedb::testing
