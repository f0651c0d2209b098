#include <wakedb/limits.h>
#include <wakedb/replica.h>

#include "admin/histories.h"
#include "support/seed.h"

namespace wakedb::testing {
namespace {

class Append : public AdminTest {
 protected:
  void catch_up() {
    LogReader log = db.read_log(copy.snapshot().position());
    while (const auto next = log.next(Wait::none())) append_record(copy, next->record());
    copy.sync();
  }

  /// Commits `function` to the source alone, and returns its record.
  std::string next_record(const Database::TxnFunction& function, const TxnInfo& info = {}) {
    catch_up();
    db.write(info, function);
    return records(db).back();
  }

  ::testing::AssertionResult refuses(const std::string& record, ErrorCode code,
                                     std::string_view words) {
    const Position before = copy.snapshot().position();
    auto result = throws(code, {words}, [&] { append_record(copy, record); });
    copy.sync();
    EXPECT_EQ(copy.snapshot().position(), before);
    return result;
  }

  static Database::TxnFunction puts(const things::Task& task) {
    return [task](WriteTxn& txn) { txn.put(things::tasks, task); };
  }

  Database copy = create_from_record(target, first_record(db));
};

TEST_F(Append, GivesTheSameHistoryAndState) {
  write_history(db, 120, random);
  catch_up();
  EXPECT_EQ(records(copy), records(db));
  EXPECT_EQ(contents(copy.snapshot()), contents(db.snapshot()));
  EXPECT_EQ(verify_database(target).revision, db.revision());

  // At an odd address.
  const std::string padded = " " + next_record(puts({.project = "new", .id = 1}));
  const Commit commit = append_record(copy, std::string_view(padded).substr(1)).wait();
  EXPECT_EQ(commit.revision, db.revision());
  EXPECT_EQ(commit.changes, 1U);
  EXPECT_EQ(copy.revision(), db.revision());
}

TEST_F(Append, GapRepeatAndAnotherHistoryEachHaveTheirError) {
  for (int value = 1; value <= 3; ++value) set_counter(db, "a", value);
  const std::vector<std::string> all = records(db);
  EXPECT_TRUE(refuses(all[1], ErrorCode::conflict, "1 comes next"));
  append_record(copy, all[0]).wait();
  EXPECT_TRUE(refuses(all[0], ErrorCode::already_exists, "revision 1"));
  set_counter(copy, "b", 1);
  EXPECT_TRUE(refuses(all[1], ErrorCode::other_history, "different revision 2"));
  EXPECT_TRUE(refuses(all[2], ErrorCode::other_history, "different revision 2"));
  EXPECT_TRUE(
      throws(ErrorCode::conflict, {}, [&] { create_from_record(directory / "x", all[0]); }));
  EXPECT_TRUE(
      throws(ErrorCode::already_exists, {}, [&] { create_from_record(target, first_record(db)); }));
}

TEST_F(Append, RecordThatNoCommitCouldMakeIsRefused) {
  put({.project = "web", .id = 2, .owner = "cy"});
  const std::string other_row = Forgery(records(db).back()).changes[0].after;
  next_record(puts({.project = "web", .id = 1, .owner = "ana"}), {.index = 5});
  const std::string good = next_record(puts({.project = "web", .id = 1, .owner = "bo"}));
  const auto check = [&](ErrorCode code, std::string_view words, const auto& alter) {
    Forgery forged(good);
    alter(forged, forged.changes[0]);
    EXPECT_TRUE(refuses(forged.bytes(), code, words)) << words;
  };
  using Row = Forgery::Change;
  constexpr ErrorCode invalid = ErrorCode::invalid_argument;
  constexpr ErrorCode other = ErrorCode::other_history;
  check(ErrorCode::unsupported_format, "format 3", [](Forgery& all, Row&) { all.version = 3; });
  check(invalid, "time", [](Forgery& all, Row&) { all.time = 1; });
  check(invalid, "caller's index", [](Forgery& all, Row&) { all.index = 4; });
  check(invalid, "caller's index", [](Forgery& all, Row&) { all.index.reset(); });
  check(invalid, "schema", [](Forgery& all, Row&) { all.schema_revision = 1; });
  check(invalid, "no changes", [](Forgery& all, Row&) { all.changes.clear(); });
  check(invalid, "twice", [](Forgery& all, Row& row) { all.changes.push_back(Row(row)); });
  check(invalid, "table number", [](Forgery&, Row& row) { row.table = 999; });
  check(invalid, "no image", [](Forgery&, Row& row) { row.before = row.after = ""; });
  check(invalid, "changes nothing", [](Forgery&, Row& row) { row.after = row.before; });
  check(invalid, "changes a key", [&](Forgery&, Row& row) { row.after = other_row; });
  check(invalid, "", [](Forgery&, Row& row) { row.after.resize(12); });
  check(invalid, "link", [](Forgery&, Row& row) { row.previous_revision = 3; });
  check(other, R"(["web",1])", [](Forgery&, Row& row) { std::swap(row.before, row.after); });
  check(other, "stored", [](Forgery&, Row& row) { row.created = 1; });
  check(other, "stored", [](Forgery&, Row& row) { row.previous_ordinal = 1; });
  check(other, "stored", [](Forgery&, Row& row) { row = {row.table, "", row.after, 3}; });
  EXPECT_TRUE(refuses("", invalid, "layout"));
  EXPECT_TRUE(refuses(std::string(limits::transaction_bytes + 1, 'x'), ErrorCode::limit_exceeded,
                      "256 MiB"));
  EXPECT_EQ(append_record(copy, good).wait().revision, 3U);
}

TEST_F(Append, UniqueValuesMayBeSwappedButNotShared) {
  put({.project = "web", .id = 1, .slug = "a"});
  put({.project = "web", .id = 2, .slug = "b"});
  const std::string swap = next_record([](WriteTxn& txn) {
    txn.put(things::tasks, {.project = "web", .id = 1, .slug = "aside"});
    txn.put(things::tasks, {.project = "web", .id = 2, .slug = "a"});
    txn.put(things::tasks, {.project = "web", .id = 1, .slug = "b"});
  });
  Forgery half(swap);
  half.changes.pop_back();
  EXPECT_TRUE(refuses(half.bytes(), ErrorCode::unique_violation, "by_slug"));
  EXPECT_EQ(append_record(copy, swap).wait().changes, 2U);
}

TEST_F(Append, EitherCopyMayHavePurgedATombstone) {
  for (const Database& trimmed : {db, copy}) {
    put({.project = "web", .id = 1});
    db.write({}, [](WriteTxn& txn) { txn.erase(things::tasks, "web", 1); });
    catch_up();
    trimmed.trim(trimmed.revision());
    put({.project = "web", .id = 1, .owner = "ana"});
    catch_up();
    EXPECT_EQ(contents(copy.snapshot()), contents(db.snapshot()));
    EXPECT_EQ(verify_database(target).rows, 1U);
  }
}

TEST_F(Append, CopyKeepsARowsPastThatItsSourceHasTrimmed) {
  set_counter(db, "x", 1);
  db.write({}, [](WriteTxn& txn) { txn.erase(things::counters, "x"); });
  catch_up();
  db.trim(2);
  set_counter(db, "x", 3);
  catch_up();
  copy.fold();
  EXPECT_EQ(counter(copy.snapshot_at(1), "x"), 1);
  EXPECT_EQ(counter(copy.snapshot_at(2), "x"), std::nullopt);
  EXPECT_EQ(copy.history(things::counters, "x").size(), 3U);
  EXPECT_EQ(verify_database(target).rows, 1U);
}

TEST_F(Append, AnyAlteredRecordIsRefusedOrLeavesASoundDatabase) {
  copy.close();
  copy = Database::open(target, {.durability = Durability::buffered});
  write_history(db, 20, random);
  catch_up();
  db.migrate(things_with("by_rank=rank", "by_note=note"));
  const std::string migration = records(db).back();
  const std::string change = next_record(puts({.project = "web", .id = 1, .tags = {{"x", "y"}}}));
  int accepted = 0;
  for (const std::string& original : {migration, change}) {
    const Revision revision = db.revision() - (original == migration ? 1 : 0);
    for (int round = 0; round < rounds(150, 3000);) {
      const TempDirectory scratch;
      replay(path, scratch / "db", {.to = revision - 1});
      const Database victim = Database::open(scratch / "db");
      for (bool refused = true; refused; ++round) {
        std::string altered = original;
        for (int i = 0; i < 6; ++i)
          altered[random() % altered.size()] = static_cast<char>(random());
        try {
          append_record(victim, altered).wait();
          refused = false;
        } catch (const Error& error) {
          ASSERT_NE(error.code(), ErrorCode::damaged) << error.what();
        }
      }
      victim.fold();
      ASSERT_EQ(verify_database(scratch / "db").revision, revision);
      ++accepted;
    }
  }
  EXPECT_GE(accepted, 2);
}

}  // namespace
}  // namespace wakedb::testing
