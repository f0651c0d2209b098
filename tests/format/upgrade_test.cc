// What a later release may do to the database that release 1.0.0 wrote, and what must outlast that.

#include <gtest/gtest.h>
#include <wakedb/admin.h>
#include <wakedb/forget.h>
#include <wakedb/json.h>

#include <atomic>
#include <filesystem>
#include <iostream>

#include "crash/simulated_disk.h"
#include "crash/workload.h"
#include "format/story.h"
#include "os/platform.h"
#include "support/files.h"
#include "support/seed.h"
#include "support/stored_bytes.h"

namespace wakedb::testing {
namespace {

constexpr Revision story_end = 11;

// What `wakedb digest` of release 1.0.0 prints, for all of the log and with `--after 6 --to 9`.
constexpr std::string_view digest_of_all =
    "37729e7920ff33e564b5aab00f8e653ec61801989ef270e47a0f15d88f8e4b3f";
constexpr std::string_view digest_of_middle =
    "78fda7652852f4e1957c04f5e0428240c218b3c65b3b4f6e222f573de8b6c603";

/// Every record and every state of the story.
std::string whole_story(const Database& db) {
  std::string text;
  LogReader log = db.read_log(story::floor);
  for (Revision revision = story::floor; revision <= story_end; ++revision) {
    const Snapshot then = db.snapshot_at(revision);
    const Schema schema = then.schema();
    for (const TableDef& table : schema.tables()) {
      for (const Row& row : then.scan(table)) text += to_json(row, Hide::nothing);
    }
    if (revision == story::floor) continue;
    const Transaction transaction = log.next(Wait::none()).value();
    text += transaction.record();
  }
  return text;
}

void add_task(const Database& db) {
  const Schema schema = db.schema();
  const RowBuffer row = row_from_json(schema.table("tasks"), R"({"project":"new","id":1})");
  db.write({.type = "Assign"}, [&](WriteTxn& txn) { txn.put(row.row()); });
}

class Upgrade : public ::testing::Test {
 protected:
  Upgrade() {
    std::filesystem::copy(data_path("format-1/state"), path,
                          std::filesystem::copy_options::recursive);
  }

  static void expect_digests_of_release_1(const Database& db) {
    const Digest all = digest(db, story::floor, story_end);
    EXPECT_EQ(all.text, digest_of_all);
    EXPECT_EQ(all.voided_at, std::nullopt);
    EXPECT_EQ(digest(db, 6, 9).text, digest_of_middle);
  }

  TempDirectory directory;
  std::string path = directory / "state";
};

TEST_F(Upgrade, TheDigestsThatRelease1PrintedStillHold) {
  expect_digests_of_release_1(Database::open(path, {.read_only = true}));
  const Database db = Database::open(path);
  add_task(db);
  expect_digests_of_release_1(db);
  pack(db);
  expect_digests_of_release_1(db);
  backup(path, directory / "backup");
  expect_digests_of_release_1(Database::open(directory / "backup"));
  replay(path, directory / "replayed");
  expect_digests_of_release_1(Database::open(directory / "replayed"));
}

TEST_F(Upgrade, ALiveRowIsForgottenAndVoidsOnlyTheDigestsThatCoverIt) {
  const Database db = Database::open(path);
  const std::vector<std::vector<Value>> keys = {{"web", 1}};
  ASSERT_TRUE(is_stored_anywhere(path, "hush"));
  EXPECT_EQ(forget(db, "tasks", keys, {.dry_run = true}).voids_digests_at,
            (std::vector<Revision>{5, 10}));
  expect_digests_of_release_1(db);

  const Forgotten done = forget(db, "tasks", keys, {.actor = "dpo", .reason = "x", .force = true});
  EXPECT_EQ(done.revision, story_end + 1);
  EXPECT_EQ(done.voids_digests_at, (std::vector<Revision>{5, 10}));
  const Digest all = digest(db, story::floor, story_end);
  EXPECT_NE(all.text, digest_of_all);
  EXPECT_EQ(all.voided_at, 5U);
  EXPECT_EQ(digest(db, 5, story_end).voided_at, 10U);
  EXPECT_EQ(digest(db, 6, 9).text, digest_of_middle);

  const std::vector<RowVersion> versions = db.history("tasks", {"web", 1});
  ASSERT_EQ(versions.size(), 1U);
  const Change present = versions[0].change();
  EXPECT_TRUE(present.past_erased() && !present.before());
  EXPECT_NE(to_json(present.row()).find(R"("slug":"start")"), std::string::npos);
  const Snapshot before = db.snapshot_at(9);
  EXPECT_FALSE(before.get("tasks", {"web", 1}));
  EXPECT_TRUE(before.get("tasks", {"web", 2}));
  db.close();
  for (const char* value : {"hush", "home"}) EXPECT_FALSE(is_stored_anywhere(path, value)) << value;
  EXPECT_EQ(verify_database(path).revision, story_end + 1);
}

TEST_F(Upgrade, ADeletedRowIsForgottenWithItsKeyAndADigestTakenSinceHolds) {
  const Database db = Database::open(path);
  // A zero follows it, both in a row and in a key.
  const std::string project("tmp\0", 4);
  ASSERT_TRUE(is_stored_anywhere(path, project));
  const Forgotten done =
      forget(db, "tasks", {{"tmp", 1}}, {.actor = "dpo", .reason = "x", .force = true});
  EXPECT_EQ(done.voids_digests_at, (std::vector<Revision>{8, 11}));
  EXPECT_TRUE(db.history("tasks", {"tmp", 1}).empty());
  const Digest since = digest(db, story::floor, db.revision());
  EXPECT_EQ(since.voided_at, 8U);
  add_task(db);
  pack(db);
  EXPECT_EQ(digest(db, story::floor, story_end + 1).text, since.text);
  db.close();
  EXPECT_FALSE(is_stored_anywhere(path, project));
  EXPECT_EQ(verify_database(path).revision, story_end + 2);
}

TEST_F(Upgrade, APowerCutAtAnyPointLeavesTheWholeStoryInOneFormatOrTheOther) {
  keep_temporary_files_in_memory();
  const Options small = {.max_table_bytes = 64 << 20};
  Options reading = small;
  reading.read_only = true;
  const std::string story = whole_story(Database::open(path, reading));

  std::vector<std::pair<DiskState, Revision>> cuts;
  {
    std::mt19937_64 random(seed());
    std::atomic<Revision> acknowledged = story_end;
    SimulatedDisk disk(directory.path());
    disk.after_each_change([&] {
      // The cuts up to the first commit are the few that decide the format.
      const int tries =
          acknowledged == story_end ? rounds(2, 20) : rounds(random() % 4 == 0 ? 1 : 0, 5);
      for (int i = 0; i < tries; ++i) {
        cuts.emplace_back(disk.state().after_power_cut(random), acknowledged);
      }
    });
    Options simulated = small;
    simulated.clock = detail::platform_with(disk, simulated.clock);
    const Database db = Database::open(path, simulated);
    add_task(db);
    ++acknowledged;
    pack(db);
    db.close();
  }

  int in_format_1 = 0;
  for (const auto& [disk, acknowledged] : cuts) {
    const TempDirectory after;
    SimulatedDisk::fill(after.path(), disk);
    const std::string state = after / "state";
    if (read_file(state + "/identity").at(8) == 1) {
      ++in_format_1;
      // Release 1.0 may still open it, so its log must be as that release left it.
      for (const auto& file : std::filesystem::directory_iterator(state + "/log")) {
        const std::string original = data_path("format-1/state/log/") += file.path().filename();
        EXPECT_TRUE(file.path().extension() != ".log" ||
                    read_file(file.path()) == read_file(original));
      }
    }
    EXPECT_GE(verify_database(state, {.database = small}).revision, acknowledged);
    const Database db = Database::open(state, small);
    pack(db);
    ASSERT_TRUE(whole_story(db) == story);
    expect_digests_of_release_1(db);
  }
  EXPECT_GT(in_format_1, 0);
  std::cout << cuts.size() << " disk states, " << in_format_1 << " still in format 1\n";
}

}  // namespace
}  // namespace wakedb::testing
