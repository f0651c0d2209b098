#include <wakedb/admin.h>

#include <atomic>
#include <csignal>
#include <filesystem>
#include <random>
#include <set>
#include <thread>

#include "handle.h"
#include "migrate/fixture.h"
#include "os/platform.h"
#include "support/child.h"
#include "support/eventually.h"
#include "support/hooked_files.h"
#include "support/seed.h"
#include "txn/unused_spaces.h"

namespace wakedb::testing {
namespace {

class OnlineIndex : public FleetTest {
 protected:
  static constexpr int rows = 3000;

  OnlineIndex() {
    write([](WriteTxn& txn) {
      for (int id = 1; id <= rows; ++id) txn.put(fleet1::notes, {id, std::to_string(id)});
    });
  }

  void set_text(int id, const std::string& text) const {
    write([&](WriteTxn& txn) { txn.put(fleet1::notes, {id, text}); });
  }

  /// Adds the index, and runs `meanwhile` once: when the rows' entries are written, and before the
  /// build has looked at the log.
  void build(const std::function<void()>& meanwhile) const {
    bool has_run = false;
    const auto progress = [&](double done) {
      if (done > 0.9 && !std::exchange(has_run, true)) meanwhile();
    };
    db.migrate(indexed, {.progress = progress});
  }

  std::size_t rows_with(const std::string& text) const {
    const Snapshot now = db.snapshot();
    return now.scan_index("notes", "one_text").eq(text).count();
  }

  bool has_unused_entries() const {
    detail::Engine& engine = detail::Handle::engine_of(db);
    const detail::Space unclaimed = engine.published_state().catalog->next_space();
    return detail::find_unclaimed_space(*engine.checkpoint(), unclaimed) ||
           detail::find_dropped_space(*engine.checkpoint());
  }

  const Schema indexed =
      edited(fleet1::schema(), {{R"(index: "by_text=text")", R"(unique: "one_text=text")"}});
};

TEST_F(OnlineIndex, ItHasWhatWasWrittenMeanwhile) {
  build([&] {
    set_text(1, "changed");
    set_text(rows + 1, "1");
    write([](WriteTxn& txn) { txn.erase(fleet1::notes, 2); });
  });
  EXPECT_EQ(rows_with("changed"), 1U);
  EXPECT_EQ(rows_with("1"), 1U);
  EXPECT_EQ(rows_with("2"), 0U);
  EXPECT_EQ(verify_database(path).index_entries, rows + 2U);
  EXPECT_FALSE(has_unused_entries()) << "the index that it replaced";
}

TEST_F(OnlineIndex, ADuplicateThatIsWrittenMeanwhileIsRefused) {
  EXPECT_TRUE(throws(ErrorCode::unique_violation, {"one_text", "[7]", "[9]"},
                     [&] { build([&] { set_text(9, "7"); }); }));
  EXPECT_EQ(db.schema(), fleet1::schema());
  EXPECT_FALSE(has_unused_entries());
}

TEST_F(OnlineIndex, ItOutlastsATrimAPackAndANewTablesFile) {
  build([&] {
    set_text(1, "before");
    db.trim(db.revision());
    pack(db);
    set_text(2, "between");
    compact(path);
    set_text(3, "after");
  });
  EXPECT_EQ(rows_with("before") + rows_with("between") + rows_with("after"), 3U);
  verify_database(path);
}

TEST_F(OnlineIndex, AKilledBuildLeavesNoTrace) {
  const auto names = [&] {
    const std::filesystem::directory_iterator files(path);
    return std::set<std::filesystem::path>(begin(files), end(files));
  };
  const auto before = names();
  db.close();
  Child builder([&] {
    db = Database::open(path);
    build([] { ::raise(SIGKILL); });
  });
  ASSERT_EQ(builder.wait(), 128 + SIGKILL);
  db = Database::open(path);
  EXPECT_EQ(db.schema(), fleet1::schema());
  EXPECT_EQ(names(), before);
  ASSERT_TRUE(has_unused_entries());
  set_text(1, "the first write of a handle starts its sweep");
  EXPECT_TRUE(eventually([&] { return !has_unused_entries(); }));
  verify_database(path);
}

TEST_F(OnlineIndex, ARecordThatAKilledBuildLeftWholeHasItsIndexAfterACompaction) {
  db.close();
  db = Database::open(path);
  Child builder([&] {
    HookedFiles files;
    files.on_write = [](const HookedFiles::Call& call) {
      call.proceed();
      if (call.path.ends_with(".log")) ::raise(SIGKILL);
    };
    Database::open(path, {.clock = detail::platform_with(files)}).migrate(indexed);
  });
  ASSERT_EQ(builder.wait(), 128 + SIGKILL);
  compact(path);
  set_text(1, "the next writer accepts the record");
  EXPECT_EQ(rows_with("2"), 1U);
  verify_database(path);
}

TEST_F(OnlineIndex, NoSweepTakesTheEntriesOfABuildThatIsUnderWay) {
  build([&] {
    const Database other = Database::open(path);
    other.trim(other.revision());
    EXPECT_TRUE(has_unused_entries());
  });
  verify_database(path);
}

TEST_F(OnlineIndex, ItEndsBesideWritersThatKeepChangingItsValues) {
  db.close();
  db = Database::open(path, {.durability = Durability::buffered,
                             .max_unfolded_bytes = 256 << 10,
                             .segment_bytes = 64 << 10,
                             .max_unpacked_bytes = 256 << 10});
  std::atomic<int> changes = 0;
  const std::uint64_t first_seed = seed();
  const auto keep_changing = [&](const std::stop_token& stop, unsigned writer) {
    std::mt19937_64 random(first_seed + writer);
    while (!stop.stop_requested()) {
      write([&](WriteTxn& txn) {
        for (int change = 0; change < 20; ++change) {
          const int id = 1 + static_cast<int>(random() % rows);
          txn.put(fleet1::notes, {id, "change " + std::to_string(++changes)});
          if (random() % 8 == 0) txn.erase(fleet1::notes, id);
        }
      });
    }
  };
  const std::jthread first(keep_changing, 1);
  const std::jthread second(keep_changing, 2);
  for (int round = 0; round < rounds(3, 100); ++round) {
    build([&, wanted = changes + 2000] { eventually([&] { return changes > wanted; }); });
    verify_database(path);
    db.migrate(fleet1::schema());
  }
}

}  // namespace
}  // namespace wakedb::testing
