#include "archive/archive_fixture.h"

namespace wakedb::testing {
namespace {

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

}  // namespace
}  // namespace wakedb::testing
