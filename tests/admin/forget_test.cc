#include <wakedb/forget.h>
#include <wakedb/replica.h>

#include <atomic>
#include <filesystem>

#include "admin/histories.h"
#include "history/record_edit.h"
#include "log/frame_reader.h"
#include "log/pack_writer.h"
#include "os/platform.h"
#include "support/hooked_files.h"
#include "support/stored_bytes.h"

namespace wakedb::testing {
namespace {

class Forgetting : public AdminTest {
 protected:
  /// Revisions 1 to 4. Ana's row is deleted, and Bo's has lost its address.
  Forgetting() {
    db.write({}, [](WriteTxn& txn) {
      txn.put(things::tasks, {.project = "ana-lovelace", .id = 1, .owner = "ana@example.org"});
      txn.put(things::tasks, {.project = "bo", .id = 2, .owner = "bo@example.org"});
      txn.put(things::tasks, {.project = "cy", .id = 3, .owner = "cy@example.org"});
    });
    db.fold();
    put({.project = "ana-lovelace", .id = 1, .owner = "ana@example.net"});
    put({.project = "bo", .id = 2, .note = "cleared"});
    db.write({}, [](WriteTxn& txn) { txn.erase(things::tasks, "ana-lovelace", 1); });
  }

  Forgotten forget_both(const ForgetOptions& options = {.actor = "dpo", .reason = "ticket 81"}) {
    return forget(db, "tasks", {{"ana-lovelace", 1}, {"bo", 2}}, options);
  }

  static void expect_forgotten(const std::string& copy) {
    SCOPED_TRACE(copy);
    for (const char* text : {"ana-lovelace", "ana@example", "bo@example"}) {
      EXPECT_FALSE(is_stored_anywhere(copy, text)) << text;
    }
    EXPECT_TRUE(is_stored_anywhere(copy, "cy@example.org"));
    verify_database(copy);
  }

  /// Writes the only pack again, with a change erased that no erasure names.
  void forge_hole(detail::Link hole) {
    pack(db);
    db.close();
    detail::Location location(path, {});
    location.database_id =
        detail::from_bytes<detail::FileHeader>(read_file(path + "/identity")).database_id;
    detail::Segments files(location);
    const auto original = files.containing(0);
    const detail::FateOf fate_of = [&](const format::Change&, detail::Link link) {
      return link == hole ? format::Fate::erased : format::Fate::kept;
    };
    detail::PackWriter forged(location, directory / "forged", 0, 0);
    flatbuffers::FlatBufferBuilder builder;
    for (detail::FrameReader frames(files, 0); frames.place() < original->end;) {
      detail::Frame frame = frames.next(0);
      if (frame.kind == detail::FrameKind::seal) break;
      if (!frame.record.empty() && detail::record_in(frame.record).revision() == hole.revision) {
        frame.record = detail::edit_record(builder, frame, fate_of);
      }
      forged.add(frame.place, frame, frame.header.record_hash);
    }
    forged.finish(original->end);
    std::filesystem::rename(directory / "forged", original->path);
  }
};

TEST_F(Forgetting, ALogReplaysAcrossAnErasureThatTookNothingFromIt) {
  db.trim(4);
  const Revision erasure = forget_both().revision.value();
  put({.project = "di", .id = 4});
  EXPECT_GT(replay(path, directory / "replay"), erasure);
  expect_forgotten(directory / "replay");
  EXPECT_FALSE(Database::open(directory / "replay").stats().unfinished_erasure);
}

TEST_F(Forgetting, LeavesNoValueOrKeyInAnyFileAndKeepsThePresentRow) {
  const Database other = Database::open(path, {.read_only = true});
  LogReader under_way = other.read_log(0);
  const Forgotten result = forget_both();
  EXPECT_EQ(std::tuple(result.revision, result.rows, result.changes), std::tuple(5U, 2U, 5U));
  EXPECT_TRUE(result.voids_digests_at.empty());
  expect_forgotten(path);

  const Transaction first = under_way.next().value();
  EXPECT_EQ(first.erased_changes().size(), 2U);
  ASSERT_EQ(first.changes().size(), 1U);
  EXPECT_EQ(first.changes()[0].after(things::tasks)->project(), "cy");
  const Transaction erasure = other.read_log(4).next().value();
  EXPECT_EQ(std::tuple(erasure.forgotten_rows(), erasure.actor(), erasure.reason()),
            std::tuple(2U, "dpo", "ticket 81"));

  EXPECT_EQ(other.get(things::tasks, "bo", 2)->note, "cleared");
  EXPECT_TRUE(other.history(things::tasks, "ana-lovelace", 1).empty());
  const std::vector<RowVersion> versions = other.history(things::tasks, "bo", 2);
  ASSERT_EQ(versions.size(), 1U);
  EXPECT_TRUE(versions[0].change().past_erased());
  const Snapshot second = other.snapshot_at(2);
  EXPECT_EQ(ids(second.scan(things::tasks)), std::vector<std::int64_t>{3});
  const Snapshot third = other.snapshot_at(3);
  EXPECT_EQ(ids(third.scan(things::tasks)), (std::vector<std::int64_t>{2, 3}));
  // Rolling back must not take the row for one that did not exist, and delete it.
  EXPECT_TRUE(other.diff(5, 1).empty());
}

TEST_F(Forgetting, DigestsSurviveOneErasureAfterAnother) {
  const auto digests = [&] { return std::pair(digest(db, 0, 4).text, digest(db, 1, 3).text); };
  const auto before = digests();
  forget_both();
  EXPECT_EQ(digests(), before);
  db.write({}, [](WriteTxn& txn) { txn.erase(things::tasks, "bo", 2); });
  put({.project = "ana-lovelace", .id = 1});
  forget(db, "tasks", {{"bo", 2}, {"cy", 3}}, {});
  EXPECT_EQ(digests(), before);
  EXPECT_FALSE(is_stored_anywhere(path, "cleared"));
  verify_database(path);
}

TEST_F(Forgetting, DestroysTheSaltThatWouldConfirmAGuess) {
  const Transaction second = db.read_log(1).next().value();
  const std::string salt(detail::view_of(detail::record_in(second.record()).salt()));
  ASSERT_EQ(salt.size(), 16U);
  ASSERT_TRUE(is_stored_anywhere(path, salt));
  forget_both();
  EXPECT_FALSE(is_stored_anywhere(path, salt));
}

TEST_F(Forgetting, VerifyRefusesAHoleThatNoErasureAccountsFor) {
  forget_both();
  forge_hole({1, 2});
  EXPECT_TRUE(throws(ErrorCode::damaged, {"revision 1", "no logged erasure"},
                     [&] { verify_database(path); }));
}

TEST_F(Forgetting, VerifyRefusesTheLossOfAnImageThatAnErasureKept) {
  forget_both();
  forge_hole({3, 0});
  EXPECT_TRUE(throws(ErrorCode::damaged, {"no logged erasure"}, [&] { verify_database(path); }));
}

TEST_F(Forgetting, DryRunAndUnknownKeysChangeNothing) {
  const Forgotten dry = forget_both({.dry_run = true});
  EXPECT_EQ(std::tuple(dry.revision, dry.rows, dry.changes), std::tuple(std::nullopt, 2U, 5U));
  const Forgotten nobody = forget(db, "tasks", {{"cy", 3}, {"dee", 4}}, {});
  EXPECT_EQ(nobody.unknown_keys, std::vector<std::size_t>{1});
  EXPECT_EQ(db.revision(), 4U);
  EXPECT_TRUE(is_stored_anywhere(path, "ana@example.org"));
}

TEST_F(Forgetting, ConsumerThatHasYetToReadItRefusesItUnlessForced) {
  const Position third = db.snapshot_at(3).position();
  db.write({}, [&](WriteTxn& txn) { txn.set_consumer_position("slow", third); });
  EXPECT_TRUE(throws(ErrorCode::conflict, {"slow"}, [&] { forget_both(); }));
  EXPECT_EQ(db.revision(), 4U);
  EXPECT_EQ(forget_both({.force = true}).held_back_by, std::vector<std::string>{"slow"});
  expect_forgotten(path);
}

TEST_F(Forgetting, RemovesWhatReconcilersOnceNotedOfAKey) {
  db.write(
      {}, [](WriteTxn& txn) { txn.set_note("mailer", "wakedb/key/1", "ana@example.org bounced"); });
  pack(db);
  db.write({}, [](WriteTxn& txn) {
    txn.set_note("mailer", "wakedb/key/1", "ana@example.net bounced");
    txn.put(things::counters, {.name = "bounces", .value = 2});
  });
  db.write({}, [](WriteTxn& txn) { txn.erase_note("mailer", "wakedb/key/1"); });
  forget_both();
  expect_forgotten(path);
}

TEST_F(Forgetting, ReplicaRepeatsIt) {
  const Database replica = create_replica(target, first_record(db));
  for (const std::string& record : records(db)) append_record(replica, record);
  forget_both();
  put({.project = "bo", .id = 2, .note = "back"});
  append_record(replica, records(db).at(4));
  expect_forgotten(target);
  append_record(replica, records(db).at(5)).wait();
  EXPECT_EQ(digest(replica, 0, 6).text, digest(db, 0, 6).text);
  EXPECT_TRUE(throws(ErrorCode::read_only, {"replica"},
                     [&] { forget(replica, "tasks", {{"cy", 3}}, {}); }));
}

TEST_F(Forgetting, NoCopyOrRepairBringsItBack) {
  set_counter(db, "filler", 1);
  replay(path, directory / "old", {.to = 2});
  forget_both();
  const std::string expected = contents(db.snapshot());
  backup(path, directory / "backup");
  EXPECT_EQ(replay(path, directory / "replay"), 6U);
  db.close();
  std::filesystem::remove(tables);
  EXPECT_TRUE(repair(path, {.backup = directory / "old"}).losses.empty());
  for (const std::string& copy : {directory / "backup", directory / "replay", path}) {
    expect_forgotten(copy);
    EXPECT_EQ(contents(Database::open(copy).snapshot()), expected);
  }

  EXPECT_EQ(replay(path, target, {.to = 2}), 3U);
  expect_forgotten(target);
  const Database early = Database::open(target);
  EXPECT_EQ(early.read_log(2).next()->forgotten_rows(), 2U);
  EXPECT_FALSE(early.stats().unfinished_erasure);
}

TEST_F(Forgetting, OneThatWasInterruptedVerifiesAndIsCompletedByPack) {
  const auto interrupt = [](double) { throw Error(ErrorCode::io, "interrupted"); };
  EXPECT_THROW(forget_both({.progress = interrupt}), Error);
  EXPECT_EQ(db.stats().unfinished_erasure, 5U);
  verify_database(path);
  backup(path, target);
  expect_forgotten(target);
  pack(db);
  EXPECT_FALSE(db.stats().unfinished_erasure);
  expect_forgotten(path);
}

TEST_F(Forgetting, AReplayAcrossAnUnfinishedOneLeavesOutAReconcilersNoteOfTheKey) {
  db.write({}, [](WriteTxn& txn) { txn.set_note("dns", "wakedb/key/0", "ana-lovelace/1 failed"); });
  const auto interrupt = [](double) { throw Error(ErrorCode::io, "interrupted"); };
  EXPECT_THROW(forget_both({.progress = interrupt}), Error);
  replay(path, target, {.to = 4});
  expect_forgotten(target);
}

TEST_F(Forgetting, AReplicaThatFailedAtOneFinishesItBeforeTheNextRecord) {
  HookedFiles files;
  std::atomic<bool> is_failing = false;
  files.on_sync = [&](const HookedFiles::Call& call) {
    if (is_failing && call.path.find("pack") != std::string::npos)
      throw Error(ErrorCode::io, "broken");
    call.proceed();
  };
  backup(path, target);
  make_replica(target);
  const Database replica = Database::open(target, {.clock = detail::platform_with(files)});
  const Revision erasure = forget_both().revision.value();
  put({.project = "di", .id = 4});
  LogReader log = db.read_log(erasure - 1);
  const Transaction forgetting = log.next().value();
  const Transaction next = log.next().value();

  is_failing = true;
  EXPECT_THROW(append_record(replica, forgetting.record()), Error);
  EXPECT_EQ(replica.stats().unfinished_erasure, erasure);
  is_failing = false;
  append_record(replica, next.record()).wait();
  EXPECT_FALSE(replica.stats().unfinished_erasure);
  replica.close();
  expect_forgotten(target);
}

}  // namespace
}  // namespace wakedb::testing
