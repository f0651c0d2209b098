#include "verify/verify.h"

#include <atomic>
#include <filesystem>
#include <thread>

#include "admin/histories.h"
#include "handle.h"
#include "os/bytes.h"
#include "os/platform.h"
#include "support/hooked_files.h"
#include "support/seed.h"

namespace wakedb::testing {
namespace {

using detail::CheckpointWriter;
using detail::Engine;
using detail::Entry;
using detail::Handle;

class Verify : public AdminTest {
 protected:
  ::testing::AssertionResult reports(std::initializer_list<std::string_view> words) {
    return throws(ErrorCode::damaged, words, [&] { verify_database(path); });
  }

  void expect_flip_reported(const FramePlace& frame, std::uint64_t offset) {
    const unsigned bit = 1U << (random() % 8);
    flip(frame.file, offset, bit);
    ASSERT_TRUE(reports({"at revision " + std::to_string(frame.revision) + ":", frame.file}))
        << "byte " << offset;
    flip(frame.file, offset, bit);
  }

  /// Changes the tables' file, with valid checksums.
  void tamper(const std::function<void(CheckpointWriter&)>& change) {
    auto& engine = Handle::engine_of(db);
    const auto no_folds = engine.folds().pause_folds();
    const auto tables = engine.checkpoint();
    CheckpointWriter writer(*tables);
    change(writer);
    writer.commit();
  }

  struct Kept {
    std::string key;
    std::string data;
    Entry revisions;

    Entry entry() const { return {data, revisions.created, revisions.modified, revisions.ordinal}; }
  };

  std::vector<Kept> stored_entries() {
    std::vector<Kept> all;
    for (detail::StoreCursor cursor(Handle::engine_of(db).published_state().view,
                                    detail::KeyRange::everything());
         cursor.valid(); cursor.advance()) {
      all.push_back({std::string(cursor.key()), std::string(cursor.entry().data), cursor.entry()});
    }
    return all;
  }

  /// One of each kind of frame and entry, but for seals.
  void write_small_history() {
    put({.project = "web", .id = 1, .slug = "a", .owner = "ana", .note = "first"});
    put({.project = "web", .id = 2});
    db.write({}, [](WriteTxn& txn) { txn.set_consumer_position("reader", txn.position()); });
    db.write({}, [](WriteTxn& txn) {
      txn.erase(things::tasks, "web", 2);
      txn.set_note("reader", "key", "value");
    });
    db.fold();
  }
};

TEST_F(Verify, SoundHistoriesPassAndAreLeftAlone) {
  EXPECT_EQ(verify_database(path).revision, 0U);
  for (int round = 0; round < rounds(8, 60); ++round) {
    write_history(db, 60, random);
    if (round % 3 == 2) db.trim(db.revision() - random() % 40, {.force = true});
    const Verified verified = verify_database(path);
    const Snapshot now = db.snapshot();
    EXPECT_EQ(verified.revision, now.revision());
    EXPECT_EQ(verified.floor, now.floor());
    EXPECT_EQ(verified.rows, now.scan(things::tasks).count() + now.scan(things::counters).count());
  }
  db.close();
  const auto before = files_of(path);
  HookedFiles write_protected;
  write_protected.may_write_anything = false;
  std::vector<double> shares;
  verify_database(path);
  verify_database(path, {[&](double done) { shares.push_back(done); },
                         {.clock = detail::platform_with(write_protected)}});
  EXPECT_TRUE(files_of(path) == before);
  EXPECT_TRUE(std::ranges::is_sorted(shares));
  EXPECT_EQ(shares.back(), 1);
}

TEST_F(Verify, PassesBesideWritersFoldsAndTrims) {
  std::atomic<bool> done = false;
  const std::jthread writer([&] {
    for (int round = 0; round < rounds(15, 200); ++round) {
      write_history(db, 50, random);
      db.trim(db.revision() - 5, {.force = true});
    }
    done = true;
  });
  while (!done) EXPECT_NO_THROW(verify_database(path));
}

TEST_F(Verify, PassesWhenAFoldTakesItsHoleOffTheFileMeanwhile) {
  const std::uintmax_t bytes = std::filesystem::file_size(tables);
  std::filesystem::resize_file(tables, bytes + (1U << 20U));
  HookedFiles files;
  files.before_read = [&](const std::string& file) {
    if (file == tables) std::filesystem::resize_file(tables, bytes);
  };
  EXPECT_EQ(verify_database(path, {.database = {.clock = detail::platform_with(files)}}).revision,
            0U);
  EXPECT_EQ(std::filesystem::file_size(tables), bytes);
}

TEST_F(Verify, EveryFlippedByteOfTheLogIsReportedWithItsRevision) {
  write_small_history();
  set_counter(db, "not folded", 1);
  db.close();
  std::uint64_t offset = 0;
  for (const FramePlace& frame : frames_of(path)) {
    for (; offset < frame.offset + frame.bytes && !HasFailure(); ++offset) {
      expect_flip_reported(frame, offset);
    }
  }
  EXPECT_GT(offset, 1000U);
  EXPECT_EQ(verify_database(path).revision, 4U);
}

TEST_F(Verify, DamagedSealOrSegmentIsReported) {
  for (int value = 0; value < 5; ++value) set_counter(db, std::to_string(value), value, 25000);
  db.close();
  const std::vector<FramePlace> frames = frames_of(path);
  int rolls = 0;
  for (std::size_t i = 1; i < frames.size(); ++i) {
    const FramePlace& seal = frames[i - 1];
    if (frames[i].file == seal.file) continue;
    ++rolls;
    for (std::uint64_t at = 0; at < seal.bytes; ++at) expect_flip_reported(seal, seal.offset + at);
    for (std::uint64_t at = 0; at < frames[i].offset; ++at) expect_flip_reported(frames[i], at);
    const std::string content = read_file(seal.file);
    std::remove(seal.file.c_str());
    EXPECT_TRUE(reports({"the log is damaged"}));
    write_file(seal.file, content);
  }
  EXPECT_GE(rolls, 2);
}

TEST_F(Verify, FlippedByteOfAnyPageIsReportedOrChangesNothing) {
  write_history(db, 40, random);
  db.fold();
  write_history(db, 10, random);
  db.fold();
  const std::string expected = contents(db.snapshot());
  db.close();
  const std::string sound = read_file(tables);
  int reported = 0;
  for (std::uint64_t page = 0; page < sound.size(); page += 4096) {
    for (int sample = 0; sample < (page < 8192 ? 152 : rounds(12, 300)); ++sample) {
      // All of a meta page's fields, and otherwise a page's header as often as the rest of it.
      const std::uint64_t within = page < 8192 ? static_cast<std::uint64_t>(sample)
                                               : random() % (sample % 2 == 0 ? 32 : 4096);
      const unsigned bit = 1U << (random() % 8);
      SCOPED_TRACE("byte " + std::to_string(page + within) + ", bit " + std::to_string(bit));
      flip(tables, page + within, bit);
      try {
        verify_database(path);
        const Database reader = Database::open(path, {.read_only = true});
        ASSERT_EQ(contents(reader.snapshot()), expected);
      } catch (const Error& error) {
        ASSERT_TRUE(reports({"wakedb rebuild"})) << error.what();
        ++reported;
      }
      flip(tables, page + within, bit);
    }
  }
  EXPECT_GT(reported, 100);
}

TEST_F(Verify, EveryFlippedByteOfARowNamesItsTableAndKey) {
  write_small_history();
  const std::string row = Forgery(records(db)[0]).changes[0].after;
  // The overlay hides it.
  put({.project = "web", .id = 1});
  db.close();
  const std::size_t start = read_file(tables).find(row);
  for (std::size_t offset = start - 32; offset < start + row.size(); ++offset) {
    flip(tables, offset);
    ASSERT_TRUE(reports({R"(table "tasks", key ["web",1] fails its checksum, at byte)"}));
    flip(tables, offset);
  }
}

TEST_F(Verify, LostCutOrForeignTablesAreReported) {
  write_small_history();
  db.close();
  Database::create(target, things::schema()).close();
  const std::string sound = read_file(tables);
  for (const std::string& content : {std::string(), sound.substr(0, 100), sound.substr(0, 8192),
                                     std::string(50000, 'x'), read_file(target + "/tables.mdb")}) {
    write_file(tables, content);
    EXPECT_TRUE(reports({"tables.mdb", "wakedb rebuild"}));
  }
  std::remove(tables.c_str());
  EXPECT_TRUE(reports({"tables.mdb is missing"}));
}

TEST_F(Verify, AnyEntryThatIsMissingOrAlteredWithAValidChecksumIsReported) {
  write_small_history();
  const std::vector<Kept> all = stored_entries();
  ASSERT_GE(all.size(), 10U);
  for (const Kept& kept : all) {
    if (detail::space_of(kept.key) <= detail::spaces::head) continue;
    SCOPED_TRACE(detail::space_of(kept.key));
    tamper([&](CheckpointWriter& writer) { writer.erase(kept.key); });
    EXPECT_TRUE(reports({}));
    Kept stray = kept;
    stray.key[detail::space_of(kept.key) <= detail::spaces::marks ? 9 : 4] ^= 4;
    tamper([&](CheckpointWriter& writer) {
      writer.put(kept.key, kept.entry());
      writer.put(stray.key, stray.entry());
    });
    EXPECT_TRUE(reports({"the tables are damaged"}));
    tamper([&](CheckpointWriter& writer) { writer.erase(stray.key); });
    EXPECT_NO_THROW(verify_database(path));
  }
  detail::Head head = Handle::engine_of(db).published_state().head;
  ++head.time_microseconds;
  tamper(
      [&](CheckpointWriter& writer) { writer.put(detail::Head::key, {detail::bytes_of(head)}); });
  EXPECT_TRUE(reports({"their summary of the log differs"}));
}

TEST_F(Verify, StaleRowIsNamedEvenUnderTheOverlayAndAfterATrim) {
  set_counter(db, "a", 1);
  db.trim(1);
  const Kept old = stored_entries().back();
  set_counter(db, "a", 2);
  db.fold();
  set_counter(db, "a", 3);
  tamper([&](CheckpointWriter& writer) { writer.put(old.key, old.entry()); });
  EXPECT_TRUE(reports({R"(table "counters", key ["a"] is not as revision 2 left it)"}));
}

TEST_F(Verify, MissingIndexEntryIsNamedByItsRow) {
  put({.project = "web", .id = 1, .tags = {{"hush"}}});
  db.fold();
  for (const Kept& kept : stored_entries()) {
    if (kept.key.find("hush") == std::string::npos) continue;
    tamper([&](CheckpointWriter& writer) { writer.erase(kept.key); });
  }
  EXPECT_TRUE(reports({R"(secondary index "by_tag" of table "tasks", key ["web",1] is missing)"}));
}

TEST_F(Verify, ChangeFromAnotherImageIsReportedAndEndsAReplay) {
  set_counter(db, "a", 1);
  set_counter(db, "a", 2);
  Forgery forged(records(db).back());
  forged.revision = 3;
  forged.previous_chain = db.snapshot().position().chain;
  forged.changes[0].previous_revision = 2;
  Engine::Writer(Handle::engine_of(db)).append({.record = forged.bytes()});
  set_counter(db, "a", 4);
  EXPECT_TRUE(reports({"at revision 3", R"(table "counters", key ["a"])"}));
  EXPECT_TRUE(throws(ErrorCode::damaged, {"at revision 3", "revisions 0 to 2"},
                     [&] { replay(path, target); }));
  EXPECT_EQ(verify_database(target).revision, 2U);
}

TEST(KeyShare, SharesThatAreTooLargeAreSplitAndCoverEachKeyOnce) {
  std::vector<int> visits(1000);
  detail::KeyShare::for_each([&](const detail::KeyShare& share) {
    std::vector<std::size_t> keys;
    for (std::size_t key = 0; key < visits.size(); ++key) {
      if (share.has(std::to_string(key))) keys.push_back(key);
    }
    if (keys.size() > 100) return false;
    for (const std::size_t key : keys) ++visits[key];
    return true;
  });
  EXPECT_EQ(visits, std::vector<int>(1000, 1));
}

}  // namespace
}  // namespace wakedb::testing
