// Every release must read the aged database and the archive that release 2.0.0 wrote as these tests
// say, and may change neither the files nor what is expected. write_aged.cc lists their history.

#include <fmt/format.h>
#include <gtest/gtest.h>
#include <wakedb/wakedb.h>

#include <filesystem>

#include "support/errors.h"
#include "support/files.h"
#include "support/manual_clock.h"
#include "support/stored_bytes.h"

namespace wakedb::testing {
namespace {

using namespace std::chrono_literals;
using Lines = std::vector<std::string>;

/// It was taken before anything was packed, had expired or was erased.
constexpr std::string_view digest_through_9 =
    "cac7848dc61368e054480fb27fac378516683431dff06eb3ab271422d7b15be4";

Lines rows_of(const Snapshot& snapshot, const char* table) {
  Lines rows;
  for (const Row& row : snapshot.scan(table)) rows.push_back(to_json(row));
  return rows;
}

std::string outline(const Transaction& transaction) {
  if (const std::uint64_t count = transaction.expired_transactions()) {
    return fmt::format("{} ends {} that have expired", transaction.revision(), count);
  }
  std::string text = fmt::format("{} {}:", transaction.revision(), transaction.actor());
  for (const Change& change : transaction.changes()) {
    text += fmt::format(" {} {} {}{};", to_string(change.op()), change.table().name,
                        key_text(change.row()), change.past_erased() ? " with no past" : "");
  }
  for (const TableDef* table : transaction.erased_changes()) text += " erased " + table->name + ';';
  for (const Revision revision : transaction.reverts())
    text += fmt::format(" undoes {};", revision);
  if (transaction.has_expired_changes()) text += " some expired;";
  if (transaction.is_migration()) text += " migration;";
  if (const std::size_t rows = transaction.forgotten_rows())
    text += fmt::format(" forgot {};", rows);
  return text;
}

void expect_present(const Database& database) {
  const Snapshot now = database.snapshot();
  EXPECT_EQ(now.revision(), 12U);
  EXPECT_EQ(rows_of(now, "people"),
            (Lines{R"({"id":1,"contact":"one@example.org","city":"Oslo","visits":10,)"
                   R"("payment_type":"NONE"})",
                   R"({"id":3,"contact":"three@example.org","city":"Bern","visits":30,)"
                   R"("payment_type":"NONE"})",
                   R"({"id":4,"contact":"four@example.org","visits":5000000000,)"
                   R"("payment_type":"Invoice","payment":{"days":30}})"}));
  EXPECT_EQ(rows_of(now, "beats"), Lines{R"({"id":1,"count":5})"});
  EXPECT_EQ(now.scan_index("people", "by_mail").eq("three@example.org").count(), 1U);
  EXPECT_EQ(now.consumer_position("tally").value().revision, 10U);
  EXPECT_EQ(now.note("tally", "seen"), "ten");
}

class AgedSample : public ::testing::Test {
 protected:
  std::string copy_of(const std::string& name) const {
    std::filesystem::copy(data_path("format-2/" + name), directory / name,
                          std::filesystem::copy_options::recursive);
    return directory / name;
  }

  /// What has expired depends on the time, so this is at the sample's end.
  Database open(const std::string& where) {
    clock.skew(2h);
    return Database::open(where, {.create = false, .clock = &clock});
  }

  ManualClock clock;
  TempDirectory directory;
  std::string path = copy_of("aged");
  Database db = open(path);
};

TEST_F(AgedSample, ThePresentAndThePastThatIsKeptAreThere) {
  EXPECT_GT(db.stats().packs, 0U);
  EXPECT_EQ(db.schema(), Schema::load(data_path("format-2/second.fbs")));
  expect_present(db);
  const Snapshot past = db.snapshot_at(5);
  EXPECT_EQ(rows_of(past, "people"),
            Lines{R"({"id":1,"mail":"one@example.org","city":"Lima","visits":10})"});
  EXPECT_EQ(rows_of(past, "drafts"), Lines{R"({"id":1})"});
  EXPECT_EQ(rows_of(db.snapshot_at(10), "beats"), Lines{R"({"id":1,"count":4})"});
  EXPECT_TRUE(throws(ErrorCode::trimmed, {"beats"}, [&] { rows_of(db.snapshot_at(9), "beats"); }));
  EXPECT_EQ(db.history("people", {1}).size(), 3U);
  EXPECT_EQ(db.history("people", {2}).size(), 0U);
  EXPECT_EQ(db.history("people", {3}).size(), 1U);
}

TEST_F(AgedSample, TheLogTellsWhatHasExpiredAndWhatWasErased) {
  Lines log;
  std::vector<Time> times;
  for (LogReader reader = db.read_log(0); const auto transaction = reader.next(Wait::none());) {
    log.push_back(outline(*transaction));
    times.push_back(transaction->time());
  }
  ASSERT_EQ(log, (Lines{"1 ana: insert people 1; insert drafts 1; erased people; erased people;",
                        "4 ends 3 that have expired", "5 bo: update people 1; some expired;",
                        "6 bo: insert people 3 with no past;", "7 ana: update people 1; undoes 5;",
                        "8 : migration;", "9 dpo: erased people;", "10 dpo: forgot 2;",
                        "11 gateway: update beats 1;", "12 cy: insert people 4;"}));
  EXPECT_EQ(times.front(), ManualClock::start);
  EXPECT_EQ(times.back(), ManualClock::start + 110min);
}

TEST_F(AgedSample, ItVerifiesKeepsItsDigestAndCanBeCopiedAndWritten) {
  EXPECT_EQ(verify_database(path).revision, 12U);
  EXPECT_EQ(digest(db, 0, 9).text, digest_through_9);
  backup(path, directory / "backup");
  expect_present(open(directory / "backup"));
  db.write({}, [](WriteTxn& txn) { txn.erase("people", {1}); });
  EXPECT_EQ(
      forget(db, "people", {{1}}, {.actor = "dpo", .reason = "request 82", .force = true}).changes,
      4U);
  EXPECT_FALSE(is_stored_anywhere(path, "one@example.org"));
  EXPECT_FALSE(is_stored_anywhere(path, "erased-"));
  EXPECT_EQ(digest(db, 0, 9).text, digest_through_9);
  EXPECT_EQ(verify_database(path).revision, 14U);
}

TEST_F(AgedSample, ItsArchiveIsRestoredAndCarriedOn) {
  const auto store = directory_store(copy_of("archive"));
  EXPECT_EQ(verify_archive(*store), (std::vector<ArchivedRange>{{1, 0, 12}}));
  restore(*store, directory / "latest");
  expect_present(open(directory / "latest"));
  restore(*store, directory / "early", {.to = 5});
  EXPECT_EQ(rows_of(open(directory / "early").snapshot(), "people"),
            Lines{R"({"id":1,"mail":"one@example.org","city":"Lima","visits":10})"});
  db.write({}, [](WriteTxn& txn) { txn.erase("people", {4}); });
  const Archived carried_on = archive(db, *store);
  EXPECT_EQ(std::pair(carried_on.line, carried_on.revision), std::pair(1UL, 13UL));
}

}  // namespace
}  // namespace wakedb::testing
