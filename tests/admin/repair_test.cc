#include <wakedb/json.h>
#include <wakedb/replica.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <map>

#include "admin/histories.h"
#include "support/seed.h"

namespace wakedb::testing {
namespace {

class Repair : public AdminTest {
 protected:
  using Rows = std::map<std::pair<std::string, std::string>, std::string>;

  static Rows rows_of(const Reader& reader) {
    Rows rows;
    const Schema schema = reader.schema();
    for (const TableDef& table : schema.tables()) {
      for (const Row& row : reader.scan(table)) {
        rows[{table.name, key_to_json(row)}] = to_json(row) + std::to_string(row.modified);
      }
    }
    return rows;
  }

  static std::string note_of(std::int64_t id) { return "NOTE" + std::to_string(id) + "."; }

  void put_tasks(std::int64_t first, std::int64_t last) {
    db.write({}, [&](WriteTxn& txn) {
      for (std::int64_t id = first; id <= last; ++id) {
        txn.put(things::tasks,
                {.project = "old", .id = id, .slug = std::to_string(id), .note = note_of(id)});
      }
    });
  }

  /// Trims so far that no file of the log has what was written until now.
  void trim_away() {
    set_counter(db, "filler", static_cast<std::int64_t>(db.revision()), 300000);
    set_counter(db, "filler", 0, 300000);
    set_counter(db, "floor", static_cast<std::int64_t>(db.revision()));
    db.trim(db.revision(), {.force = true});
  }

  /// The file then has one copy of each row, and no free pages.
  void damage_row(std::int64_t id) {
    compact(path);
    flip(tables, read_file(tables).find(note_of(id)));
  }

  void damage_log(std::string_view text) {
    for (const std::string& segment : segments_of(path)) {
      if (const auto at = read_file(segment).find(text); at != std::string::npos) {
        return flip(segment, at);
      }
    }
    FAIL() << "the log lacks " << text;
  }

  void commit_as(const std::string& actor, const std::string& name, std::int64_t value) {
    db.write({.actor = actor},
             [&](WriteTxn& txn) { txn.put(things::counters, {.name = name, .value = value}); });
  }

  /// The database passes every check, takes a write, and has these rows before that.
  void expect_sound_with(const Rows& expected) {
    verify_database(path);
    db = Database::open(path, {.durability = Durability::buffered});
    EXPECT_EQ(rows_of(db.snapshot()), expected);
    rows_of(db.snapshot_at(db.snapshot().floor()));
    set_counter(db, "afterwards", static_cast<std::int64_t>(db.revision()));
    db.fold();
    verify_database(path);
  }

  static std::vector<std::string> described(const Repaired& result) {
    std::vector<std::string> all;
    all.reserve(result.losses.size());
    for (const Loss& loss : result.losses) all.push_back(loss.description);
    return all;
  }

  const std::vector<std::string> nothing;
};

TEST_F(Repair, SoundTrimmedDatabaseComesOutAsItWas) {
  db.set_retention({.max_bytes = 1 << 30});
  for (int round = 0; round < rounds(4, 40); ++round) {
    write_history(db, 130, random);
    db.trim(db.revision() - random() % 60, {.force = true});
    write_history(db, static_cast<int>(random() % 40), random);
    const Snapshot before = db.snapshot();
    const std::string at_floor = contents(db.snapshot_at(before.floor()));
    EXPECT_EQ(rebuild(path), before.revision());
    EXPECT_EQ(verify_database(path).floor, before.floor());
    EXPECT_EQ(contents(db.snapshot()), contents(before));
    EXPECT_EQ(contents(db.snapshot_at(before.floor())), at_floor);
    EXPECT_EQ(db.snapshot().consumer_position("reader"), before.consumer_position("reader"));
    EXPECT_EQ(db.retention().max_bytes, 1U << 30U);
  }
}

TEST_F(Repair, DamagedRowComesFromTheLogOrIsListedByKey) {
  put_tasks(-3, 50);
  trim_away();
  put_tasks(60, 60);
  Rows expected = rows_of(db.snapshot());
  damage_row(60);
  EXPECT_EQ(described(repair(path)), nothing);
  EXPECT_EQ(rows_of(db.snapshot()), expected);

  damage_row(-2);
  EXPECT_TRUE(throws(ErrorCode::damaged, {R"(table "tasks", key ["old",-2])", "--from"},
                     [&] { rebuild(path); }));
  expected.erase({"tasks", R"(["old",-2])"});
  expect_sound_with(expected);
}

TEST_F(Repair, MissingTablesOfATrimmedDatabaseKeepWhatTheLogHas) {
  put_tasks(1, 5);
  trim_away();
  put_tasks(6, 6);
  db.close();
  backup(path, target);
  for (const std::string& copy : {path, target}) {
    std::filesystem::remove(copy + "/tables.mdb");
    const std::vector<std::string> lost = described(repair(copy));
    EXPECT_EQ(std::ranges::count(lost, R"(any missing rows of table "tasks")"), 1);
    EXPECT_EQ(lost.size(), 3U);
    verify_database(copy);
    const Snapshot saved = Database::open(copy).snapshot();
    EXPECT_EQ(ids(saved.scan(things::tasks)), std::vector<long>{6});
  }
  std::filesystem::remove(tables);
  std::filesystem::remove(path + "/schemas");
  EXPECT_TRUE(
      throws(ErrorCode::damaged, {"nothing was changed", "backup"}, [&] { rebuild(path); }));
}

TEST_F(Repair, AnyLostPageLeavesNoWrongRowAndNoneMissingThatIsNotListed) {
  put_tasks(1, 150);
  write_history(db, 60, random);
  trim_away();
  write_history(db, 30, random);
  db.fold();
  const Rows all = rows_of(db.snapshot());
  db.close();
  compact(path);
  const std::string sound = read_file(tables);
  int missing = 0;
  for (std::size_t page = 0; page < sound.size() && !HasFailure(); page += 4096) {
    // The pages of one large row are all alike.
    if (sound.compare(page, 4096, std::string(4096, 7)) == 0) continue;
    SCOPED_TRACE(page / 4096);
    std::filesystem::remove(tables);
    write_file(tables, std::string(sound).replace(page, 4096, 4096, '\0'));
    const Repaired result = repair(path);
    verify_database(path);
    const Rows saved = rows_of(Database::open(path, {.read_only = true}).snapshot());
    for (const auto& [key, row] : saved) ASSERT_EQ(row, all.at(key));
    for (const auto& [key, row] : all) {
      if (saved.contains(key)) continue;
      ++missing;
      const auto number = [](const std::string& json) {
        return std::pair(json.substr(0, json.find_first_of(",]")),
                         std::strtol(json.substr(json.find(',') + 1).c_str(), nullptr, 10));
      };
      ASSERT_TRUE(std::ranges::any_of(result.losses, [&](const Loss& loss) {
        if (loss.table != key.first) return false;
        if (loss.kind == Loss::Kind::row) return loss.key == key.second;
        return (loss.after_key.empty() || number(loss.after_key) < number(key.second)) &&
               (loss.before_key.empty() || number(key.second) < number(loss.before_key));
      })) << key.second;
    }
  }
  EXPECT_GT(missing, 100);
}

TEST_F(Repair, BackupThatTheLogReachesFillsEveryGap) {
  put_tasks(1, 50);
  db.write({}, [](WriteTxn& txn) { txn.set_note("reader", "key", "value"); });
  trim_away();
  backup(path, target);
  db.write({}, [](WriteTxn& txn) { txn.erase(things::tasks, "old", 7); });
  write_history(db, 30, random);
  const Rows expected = rows_of(db.snapshot());
  db.close();
  std::filesystem::remove(tables);
  EXPECT_EQ(described(repair(path, {.backup = target})), nothing);
  expect_sound_with(expected);
  const Snapshot now = db.snapshot();
  EXPECT_EQ(now.note("reader", "key"), "value");
}

TEST_F(Repair, BackupBringsBackWhatAnEarlierRepairLostUnlessItsUniqueValueIsTaken) {
  put_tasks(1, 50);
  trim_away();
  backup(path, target);
  for (const std::int64_t id : {10, 20}) {
    damage_row(id);
    EXPECT_EQ(repair(path).losses.size(), 1U);
  }
  put({.project = "old", .id = 99, .slug = "20"});
  const Repaired result = repair(path, {.backup = target});
  ASSERT_EQ(result.losses.size(), 1U);
  EXPECT_EQ(result.losses[0].key, R"(["old",20])");
  const Snapshot now = db.snapshot();
  EXPECT_TRUE(now.get(things::tasks, "old", 10).has_value());
  EXPECT_EQ(now.scan(things::tasks).count(), 50U);
  verify_database(path);
}

TEST_F(Repair, NothingIsTakenFromABackupThatIsTooOldOrOfAnotherHistory) {
  put_tasks(1, 50);
  backup(path, target);
  trim_away();
  const std::string other = directory / "other";
  backup(path, other);
  set_counter(Database::open(other), "theirs", 1);
  set_counter(db, "ours", 1);
  damage_row(10);
  EXPECT_TRUE(throws(ErrorCode::other_history, {"no backup of"},
                     [&] { std::ignore = repair(path, {.backup = other}); }));
  const Repaired result = repair(path, {.backup = target});
  EXPECT_TRUE(result.backup_too_old);
  EXPECT_EQ(result.losses.size(), 1U);
  const Snapshot now = db.snapshot();
  EXPECT_FALSE(now.get(things::tasks, "old", 10).has_value());
}

TEST_F(Repair, DamageBelowTheFloorStopsNothing) {
  for (int value = 1; value <= 6; ++value) set_counter(db, std::to_string(value), value);
  db.close();
  const std::vector<FramePlace> frames = frames_of(path);
  db = Database::open(path);
  db.trim(4);
  const Rows expected = rows_of(db.snapshot());
  const std::string at_floor = contents(db.snapshot_at(4));
  db.close();
  for (const FramePlace& frame : frames) {
    if (frame.revision >= 4) break;
    flip(frame.file, frame.offset + (frame.revision % 2 == 1 ? 0 : frame.bytes / 2));
  }
  verify_database(path);
  backup(path, target);
  replay(path, directory / "replayed");
  replay(target, directory / "replayed backup");
  for (const std::string& copy : {path, target, directory / "replayed"}) {
    compact(copy);
    rebuild(copy);
    verify_database(copy);
    const Database opened = Database::open(copy);
    EXPECT_EQ(rows_of(opened.snapshot()), expected);
    EXPECT_EQ(contents(opened.snapshot_at(4)), at_floor);
    EXPECT_EQ(records(opened).size(), 2U);
  }
}

TEST_F(Repair, DamageToAnyFrameUnderSoundTablesKeepsEveryRow) {
  for (int value = 1; value <= 5; ++value) {
    set_counter(db, std::to_string(value % 3), value, 15000);
    db.write({}, [&](WriteTxn& txn) { txn.set_note("reader", "key", std::to_string(value)); });
  }
  db.write({}, [](WriteTxn& txn) { txn.erase(things::counters, "1"); });
  db.fold();
  const Rows expected = rows_of(db.snapshot());
  db.close();
  const std::vector<FramePlace> frames = frames_of(path);
  std::filesystem::rename(path, target);
  for (const FramePlace& frame : frames) {
    for (const std::uint64_t offset : {frame.offset, frame.offset + frame.bytes - 9}) {
      SCOPED_TRACE(std::to_string(frame.revision) + " at " + std::to_string(offset));
      std::filesystem::remove_all(path);
      std::filesystem::copy(target, path, std::filesystem::copy_options::recursive);
      flip(frame.file, offset);
      ASSERT_TRUE(throws(ErrorCode::damaged, {"wakedb rebuild --drop-history"},
                         [&] { verify_database(path); }));
      ASSERT_EQ(described(repair(path, {.drop_history = true})), nothing);
      expect_sound_with(expected);
      const Snapshot now = db.snapshot();
      EXPECT_EQ(now.note("reader", "key"), "5");
      db.close();
    }
  }
}

TEST_F(Repair, MissingSegmentUnderSoundTablesKeepsEveryRowBesideALiveHandle) {
  for (int value = 1; value <= 12; ++value) set_counter(db, std::to_string(value), value, 40000);
  db.fold();
  const Rows expected = rows_of(db.snapshot());
  std::filesystem::remove(segments_of(path).at(1));
  EXPECT_EQ(described(repair(path, {.drop_history = true})), nothing);
  EXPECT_EQ(rows_of(db.snapshot()), expected);
  expect_sound_with(expected);
}

TEST_F(Repair, DamagedHeadersOfSegmentsCostNothing) {
  for (int value = 1; value <= 6; ++value) set_counter(db, std::to_string(value), value, 40000);
  db.trim(2);
  const Rows expected = rows_of(db.snapshot());
  db.close();
  for (const std::string& segment : segments_of(path)) flip(segment, random() % 40);
  EXPECT_EQ(rebuild(path), 6U);
  EXPECT_EQ(verify_database(path).floor, 2U);
  expect_sound_with(expected);
}

TEST_F(Repair, LogWhoseEndIsCutOrGoneLeavesTheRowsThatWereFolded) {
  for (int round = 0; round < 3; ++round) {
    for (int value = 1; value <= 6; ++value) {
      set_counter(db, std::to_string(value), value + round, 40000);
    }
    db.fold();
    const Rows expected = rows_of(db.snapshot());
    const Revision folded = db.revision();
    db.close();
    if (round == 0) std::filesystem::resize_file(segments_of(path).back(), 1000);
    if (round == 1) std::filesystem::remove(segments_of(path).back());
    if (round == 2) std::filesystem::remove_all(path + "/log");
    EXPECT_TRUE(throws(ErrorCode::damaged, {"--drop-history"}, [&] { rebuild(path); }));
    const Repaired result = repair(path, {.drop_history = true});
    ASSERT_FALSE(result.losses.empty());
    EXPECT_EQ(result.losses[0].first_revision, folded + 1);
    expect_sound_with(expected);
  }
}

TEST_F(Repair, DamagedRecordThatWasNeverFoldedIsListedOrTakenFromABackup) {
  commit_as("ana", "a", 1);
  db.trim(1);
  commit_as("ana", "b", 1);
  commit_as("mallory", "a", 2);
  backup(path, target);
  commit_as("ana", "c", 1);
  const Rows expected = rows_of(db.snapshot());
  db.close();
  damage_log("mallory");
  EXPECT_TRUE(throws(ErrorCode::damaged, {"--drop-history"}, [&] { Database::open(path); }));
  const std::string twin = directory / "twin";
  std::filesystem::copy(path, twin, std::filesystem::copy_options::recursive);

  const Repaired alone = repair(twin, {.drop_history = true});
  ASSERT_FALSE(alone.losses.empty());
  EXPECT_EQ(alone.losses[0].description,
            "the changes of revision 3, whose rows may be out of date");
  EXPECT_EQ(verify_database(twin).floor, 4U);
  const Snapshot saved = Database::open(twin).snapshot();
  EXPECT_EQ(counter(saved, "a"), 1);
  EXPECT_EQ(counter(saved, "b"), 1);

  const Repaired helped = repair(path, {.backup = target, .drop_history = true});
  for (const Loss& loss : helped.losses) EXPECT_EQ(loss.kind, Loss::Kind::bookkeeping);
  expect_sound_with(expected);
}

TEST_F(Repair, RowThatMissedAChangeDoesNotShareAUniqueValueAndIsToldOfBeforeTheSwitch) {
  const auto put_slug = [&](const char* actor, std::int64_t id, const char* slug) {
    db.write({.actor = actor}, [&](WriteTxn& txn) {
      txn.put(things::tasks, {.project = "web", .id = id, .slug = slug, .owner = "bo"});
    });
  };
  put_slug("ana", 1, "docs");
  put_slug("mallory", 1, "manual");
  put_slug("ana", 2, "docs");
  db.close();
  damage_log("mallory");

  const std::string old_tables = read_file(tables);
  std::vector<std::string> told;
  const auto tell = [&](const Loss& loss) {
    EXPECT_TRUE(read_file(tables) == old_tables);
    told.push_back(loss.description);
  };
  const Repaired result = repair(path, {.drop_history = true, .on_loss = tell});
  EXPECT_EQ(told, described(result));
  EXPECT_EQ(result.losses.at(0).key, R"(["web",1])");
  verify_database(path);
  const Snapshot saved = Database::open(path).snapshot();
  EXPECT_EQ(ids(saved.scan(things::tasks.by_slug, "web", "docs")), std::vector<std::int64_t>{2});
  EXPECT_EQ(ids(saved.scan(things::tasks.by_owner, "bo")), std::vector<std::int64_t>{2});
}

TEST_F(Repair, ReplicaWhoseLastRecordIsDamagedIsLeftAsItIs) {
  commit_as("ana", "a", 1);
  commit_as("mallory", "b", 1);
  db.close();
  make_replica(path);
  damage_log("mallory");
  const std::string old_tables = read_file(tables);
  EXPECT_TRUE(throws(ErrorCode::damaged, {"nothing was changed", "replica anew"},
                     [&] { std::ignore = repair(path, {.drop_history = true}); }));
  EXPECT_TRUE(read_file(tables) == old_tables);
}

}  // namespace
}  // namespace wakedb::testing
