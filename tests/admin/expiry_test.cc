#include <wakedb/forget.h>
#include <wakedb/log_query.h>
#include <wakedb/replica.h>

#include <filesystem>
#include <thread>

#include "admin/histories.h"
#include "log/record.h"
#include "os/platform.h"
#include "support/eventually.h"
#include "support/hooked_files.h"
#include "support/manual_clock.h"
#include "support/stored_bytes.h"

namespace wakedb::testing {
namespace {

using namespace std::chrono_literals;

/// The counters keep an hour of history, and the tasks all of theirs.
class Expiry : public AdminTest {
 protected:
  Expiry() {
    db.close();
    std::filesystem::remove_all(path);
    db = Database::create(path, schema, options);
  }
  ~Expiry() override { db.close(); }

  static Schema short_counters() {
    return things_with(R"(stored: "counters")", R"(stored: "counters", history: "1h")");
  }

  /// Revisions 1 to 5: a task, two beats, both at once, and a task.
  void write_mixed() {
    put({.project = "web", .id = 1, .note = "first"});
    set_counter(db, "gone-by-now", 1);
    db.write({}, [](WriteTxn& txn) { txn.erase(things::counters, "gone-by-now"); });
    db.write({.actor = "both"}, [](WriteTxn& txn) {
      txn.put(things::counters, {.name = "beat", .value = 1});
      txn.put(things::tasks, {.project = "web", .id = 1, .note = "second"});
    });
    put({.project = "web", .id = 1, .note = "third"});
  }

  /// Lets the background find all that was written so far too old.
  void grow_old() {
    const Revision revision = db.revision();
    clock.advance(61min);
    ASSERT_TRUE(eventually([&] {
      clock.advance(1s);
      return db.snapshot().floor("counters") >= revision;
    }));
  }

  /// The same time passes with no handle open. Closing has a writer look at the clock first.
  void grow_old_while_closed() {
    db.close();
    clock.advance(61min);
  }

  static void expect_only_tasks_have_a_past(const Database& opened) {
    const Snapshot past = opened.snapshot_at(2);
    EXPECT_EQ(past.get(things::tasks, "web", 1)->note(), "first");
    EXPECT_TRUE(
        throws(ErrorCode::trimmed, {"counters", "short history"}, [&] { counter(past, "beat"); }));
    EXPECT_TRUE(throws(ErrorCode::trimmed, {"counters"}, [&] { past.scan("counters").count(); }));
    EXPECT_EQ(counter(opened.snapshot(), "beat"), 1);
    EXPECT_TRUE(opened.history(things::counters, "beat").empty());

    const std::vector<RowVersion> versions = opened.history(things::tasks, "web", 1);
    ASSERT_EQ(versions.size(), 3U);
    EXPECT_EQ(versions[1].change().after(things::tasks)->note(), "second");
    EXPECT_EQ(versions[1].transaction.changes().size(), 1U);
    EXPECT_TRUE(versions[1].transaction.has_expired_changes());

    const Diff diff = opened.diff(0, 5);
    EXPECT_EQ(diff.size(), 1U);
    EXPECT_EQ(diff.expired_tables(), std::vector<std::string>{"counters"});
    std::vector<Revision> logged;
    for (LogQuery query(opened, {}); const auto entry = query.next();)
      logged.push_back(entry->transaction.revision());
    EXPECT_EQ(logged, (std::vector<Revision>{1, 4, 5}));
  }

  ManualClock clock;
  Schema schema = short_counters();
  Options options{.clock = &clock};
  Options reading{.read_only = true, .clock = &clock};
};

TEST_F(Expiry, IsUnreadableAtOnceAndLeavesTheDiskAtTheNextPack) {
  write_mixed();
  const std::string digested = digest(db, 0, 5).text;
  const Position within = db.snapshot_at(2).position();
  grow_old();
  for (const bool is_packed : {false, true}) {
    if (is_packed) pack(db);
    EXPECT_EQ(is_stored_anywhere(path, "gone-by-now"), !is_packed);
    expect_only_tasks_have_a_past(db);
    EXPECT_EQ(digest(db, 0, 5).text, digested);
    verify_database(path);

    LogReader log = db.read_log(within);
    EXPECT_GT(log.next()->expired_transactions(), 0U);
    EXPECT_EQ(log.next()->actor(), "both");
  }
}

TEST_F(Expiry, CopiesAndRepairsKeepThePresentRowsAndNothingThatHasExpired) {
  write_mixed();
  grow_old();
  const AdminOptions timed{.database = options};
  backup(path, target, timed);
  replay(path, directory / "replay", {.database = options});
  pack(db);
  rebuild(path, timed);
  for (const std::string& copy : {target, directory / "replay", path}) {
    SCOPED_TRACE(copy);
    EXPECT_FALSE(is_stored_anywhere(copy, "gone-by-now"));
    verify_database(copy);
    expect_only_tasks_have_a_past(Database::open(copy, options));
  }
}

TEST_F(Expiry, ReplayToBeforeATablesFloorLeavesItEmptyOnlyIfAsked) {
  write_mixed();
  grow_old();
  EXPECT_TRUE(throws(ErrorCode::trimmed, {"counters", "--without-expired"},
                     [&] { replay(path, target, {.to = 4}); }));
  EXPECT_EQ(replay(path, target, {.to = 4, .without_expired_tables = true}), 4U);
  EXPECT_EQ(verify_database(target).rows, 1U);
}

TEST_F(Expiry, RebuildWithoutTablesListsTheRowsThatOnlyTheyHad) {
  write_mixed();
  grow_old();
  pack(db);
  db.close();
  std::filesystem::remove(tables);
  const Repaired repaired = repair(path);
  ASSERT_EQ(repaired.losses.size(), 1U);
  EXPECT_EQ(repaired.losses[0].table, "counters");
  EXPECT_EQ(verify_database(path).rows, 1U);
}

TEST_F(Expiry, TakesTheSaltThatWouldConfirmAGuessAtWhatHasGone) {
  write_mixed();
  const Transaction mixed = db.read_log(3).next().value();
  const std::string salt(detail::view_of(detail::record_in(mixed.record()).salt()));
  ASSERT_TRUE(is_stored_anywhere(path, salt));
  clock.advance(2h);
  pack(db);
  EXPECT_FALSE(is_stored_anywhere(path, salt));
}

TEST_F(Expiry, WaitsForConsumers) {
  write_mixed();
  const Position third = db.snapshot_at(3).position();
  db.write({}, [&](WriteTxn& txn) { txn.set_consumer_position("slow", third); });
  clock.advance(2h);
  pack(db);
  EXPECT_EQ(db.snapshot().floor("counters"), 3U);
  EXPECT_EQ(db.read_log(third).next()->changes().size(), 2U);
}

TEST_F(Expiry, HeartbeatsWithAConsumerKeepUnderAByteEach) {
  constexpr std::int64_t beats = 5000;
  const std::uint64_t before = pack(db).bytes_after;
  for (std::int64_t beat = 1; beat <= beats; ++beat) {
    db.write_async(
        {}, [&](WriteTxn& txn) { txn.put(things::counters, {.name = "beat", .value = beat}); });
    db.write_async({}, [&](WriteTxn& txn) { txn.set_consumer_position("reader", txn.position()); });
  }
  clock.advance(2h);
  EXPECT_LT(pack(db).bytes_after - before, std::uint64_t{beats});
  EXPECT_EQ(counter(db.snapshot(), "beat"), beats);
  verify_database(path);
}

TEST_F(Expiry, DeclaringItLaterLeavesEarlierChangesInTheLogAndTheDigest) {
  db.close();
  std::filesystem::remove_all(path);
  db = Database::create(path, things::schema(), options);
  set_counter(db, "private-name", 1);
  db.migrate(schema);
  set_counter(db, "private-name", 2);
  db.write({}, [](WriteTxn& txn) { txn.erase(things::counters, "private-name"); });
  const std::string digested = digest(db, 0, 4).text;
  clock.advance(2h);
  pack(db);
  EXPECT_EQ(db.read_log(0).next()->changes().size(), 1U);
  EXPECT_EQ(digest(db, 0, 4).text, digested);
  verify_database(path);

  EXPECT_EQ(forget(db, "counters", {{"private-name"}}, {}).changes, 1U);
  EXPECT_FALSE(is_stored_anywhere(path, "private-name"));
  EXPECT_EQ(digest(db, 0, 4).text, digested);
  verify_database(path);
}

TEST_F(Expiry, ReplicaIsRefusedARecordThatHasLostChanges) {
  write_mixed();
  grow_old();
  const Database replica = create_replica(target, first_record(db));
  const std::vector<std::string> kept = records(db);
  append_record(replica, kept.at(0));
  EXPECT_TRUE(throws(ErrorCode::trimmed, {"backup"}, [&] { append_record(replica, kept.at(1)); }));
}

TEST_F(Expiry, AReaderAloneIsRefusedWhatIsOverdueAndChangesNoFile) {
  write_mixed();
  grow_old_while_closed();
  const auto files = files_of(path);
  expect_only_tasks_have_a_past(Database::open(path, reading));
  verify_database(path);
  EXPECT_EQ(files_of(path), files);
  expect_only_tasks_have_a_past(Database::open(path, options));
}

TEST_F(Expiry, HistoryGrowsOldUnderAReaderThatStaysOpen) {
  write_mixed();
  db.set_retention({.max_age = 10min});
  db.close();
  const Database reader = Database::open(path, reading);
  EXPECT_EQ(reader.history(things::tasks, "web", 1).size(), 3U);
  LogReader paused = reader.read_log(0);
  clock.advance(11min);
  ASSERT_TRUE(eventually([&] {
    clock.advance(1s);
    return reader.snapshot().floor() == 5;
  }));
  EXPECT_EQ(reader.stats().floor, 5U);
  EXPECT_TRUE(throws(ErrorCode::trimmed, {}, [&] { paused.next(); }));
  EXPECT_TRUE(reader.history(things::tasks, "web", 1).empty());
  EXPECT_TRUE(throws(ErrorCode::trimmed, {}, [&] { std::ignore = reader.snapshot_at(4); }));
  EXPECT_TRUE(throws(ErrorCode::trimmed, {}, [&] { std::ignore = reader.read_log(4); }));
  EXPECT_TRUE(throws(ErrorCode::trimmed, {}, [&] { std::ignore = reader.diff(1, 5); }));
  EXPECT_TRUE(throws(ErrorCode::trimmed, {},
                     [&] { replay(path, target, {.to = 4, .database = options}); }));
}

TEST_F(Expiry, NoCopyHasWhatIsOverdueAndACopyThatIsOnlyReadGrowsNoOlder) {
  write_mixed();
  grow_old_while_closed();
  const std::string replayed = directory / "replay";
  backup(path, target, {.database = options});
  replay(path, replayed, {.database = options});
  for (const std::string& copy : {target, replayed}) {
    SCOPED_TRACE(copy);
    EXPECT_FALSE(is_stored_anywhere(copy, "gone-by-now"));
    verify_database(copy);
    expect_only_tasks_have_a_past(Database::open(copy, reading));
  }

  const std::string early = directory / "early";
  EXPECT_TRUE(throws(ErrorCode::trimmed, {"counters", "--without-expired"},
                     [&] { replay(path, early, {.to = 4, .database = options}); }));
  replay(path, early, {.to = 4, .database = options, .without_expired_tables = true});
  EXPECT_EQ(verify_database(early).rows, 1U);
  EXPECT_FALSE(is_stored_anywhere(early, "gone-by-now"));
}

TEST_F(Expiry, MaxAgeReachesNewBackupsButNotOldOnes) {
  put({.project = "web", .id = 1, .note = "gone-by-now"});
  pack(db);
  put({.project = "web", .id = 1, .note = "second"});
  db.write({}, [](WriteTxn& txn) { txn.set_consumer_position("mailer", txn.position()); });
  db.set_retention({.max_age = 10min});
  const std::string old = directory / "old";
  backup(path, old, {.database = options});
  grow_old_while_closed();
  backup(path, target, {.database = options});
  EXPECT_FALSE(is_stored_anywhere(target, "gone-by-now"));
  verify_database(target);
  const Snapshot copied = Database::open(target, reading).snapshot();
  EXPECT_EQ(copied.floor(), 2U);
  EXPECT_EQ(copied.consumer_position("mailer")->revision, 2U);
  EXPECT_EQ(Database::open(old, reading).history(things::tasks, "web", 1).size(), 2U);

  // Nothing is lost until a writer applies the policy.
  db = Database::open(path, options);
  db.set_retention({});
  EXPECT_EQ(db.history(things::tasks, "web", 1).size(), 2U);
}

TEST_F(Expiry, OverdueHistoryIsSavedByAFirstWriteThatKeepsItLonger) {
  // The background starts with that write, and so sees the old rule while the new one is synced.
  HookedFiles slow;
  slow.on_sync = [](const HookedFiles::Call& call) {
    std::this_thread::sleep_for(20ms);
    call.proceed();
  };
  const auto reopen_to = [&](const std::function<void(const Database&)>& keep_longer) {
    grow_old_while_closed();
    keep_longer(Database::open(path, {.clock = detail::platform_with(slow, &clock)}));
    db = Database::open(path, options);
    EXPECT_EQ(db.history(things::counters, "gone-by-now").size(), 2U);
  };
  write_mixed();
  reopen_to([](const Database& opened) {
    opened.migrate(things_with(R"(stored: "counters")", R"(stored: "counters", history: "1w")"));
  });
  db.set_retention({.max_age = 90min});
  reopen_to([](const Database& opened) { opened.set_retention({}); });
}

TEST_F(Expiry, NothingOverdueIsReadBesideAWriterThatHasOnlyJustOpened) {
  write_mixed();
  grow_old_while_closed();
  db = Database::open(path, options);
  expect_only_tasks_have_a_past(Database::open(path, reading));
  backup(path, target, {.database = options});
  EXPECT_FALSE(is_stored_anywhere(target, "gone-by-now"));
}

TEST_F(Expiry, ARowCanBeForgottenWhileMaxAgeIsOverdue) {
  db.close();
  std::filesystem::remove_all(path);
  db = Database::create(path, things::schema(), options);
  set_counter(db, "gone-by-now", 1);
  db.migrate(schema);
  db.write({}, [](WriteTxn& txn) { txn.erase(things::counters, "gone-by-now"); });
  db.set_retention({.max_age = 10min});
  grow_old_while_closed();
  db = Database::open(path, options);
  forget(db, "counters", {{"gone-by-now"}}, {.actor = "dpo", .reason = "asked"});
  EXPECT_FALSE(is_stored_anywhere(path, "gone-by-now"));
  verify_database(path);
}

TEST_F(Expiry, ABackupKnowsTheRowsOfATableThatHasNotChangedSince) {
  set_counter(db, "beat", 1);
  backup(path, target, {.database = options});
  put({.project = "web", .id = 1});
  grow_old();
  pack(db);
  const auto rebuild_from_backup = [&] {
    db.close();
    std::filesystem::remove(tables);
    const Repaired repaired = repair(path, {.backup = target});
    db = Database::open(path, options);
    return repaired;
  };
  const Repaired whole = rebuild_from_backup();
  EXPECT_TRUE(whole.losses.empty());
  EXPECT_FALSE(whole.backup_too_old);
  EXPECT_EQ(counter(db.snapshot(), "beat"), 1);

  set_counter(db, "beat", 2);
  put({.project = "web", .id = 2});
  grow_old();
  pack(db);
  EXPECT_TRUE(rebuild_from_backup().backup_too_old);
  EXPECT_EQ(verify_database(path).rows, 2U);
}

TEST_F(Expiry, MaxAgeActsOnAQuietDatabaseThatIsOnlyOpen) {
  put({.project = "web", .id = 1});
  db.set_retention({.max_age = 10min});
  reopen(options);
  clock.advance(11min);
  EXPECT_TRUE(eventually([&] {
    clock.advance(1s);
    return db.snapshot().floor() == 1;
  }));
}

}  // namespace
}  // namespace wakedb::testing
