#include <sys/mount.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <thread>

#include "db/fixture.h"
#include "support/child.h"
#include "support/manual_clock.h"

namespace wakedb::testing {
namespace {

using namespace std::chrono_literals;

class Retention : public DatabaseTest {
 protected:
  Retention() { reopen(small_limits); }

  /// About 4 KiB of log each.
  void commit(int count) {
    for (int i = 0; i < count; ++i)
      set_counter(db, "n", static_cast<std::int64_t>(db.revision()) + 1, 2000);
  }

  void acknowledge(std::string_view consumer) {
    db.write({}, [&](WriteTxn& txn) { txn.set_consumer_position(consumer, txn.position()); });
  }
};

TEST_F(Retention, TrimFreesSegmentsAndKeepsAllFromTheFloor) {
  commit(100);
  const Transaction held = *db.read_log(0).next();
  const std::uint64_t before = db.stats().log_bytes;
  const Trimmed trimmed = db.trim(80, {.actor = "ana"});
  EXPECT_EQ(trimmed.floor, 80U);
  EXPECT_GT(trimmed.freed_bytes, 250000U);
  EXPECT_EQ(db.stats().log_bytes, before - trimmed.freed_bytes);
  EXPECT_EQ(held.changes()[0].after(things::counters)->value(), 1);

  reopen();
  EXPECT_EQ(db.revision(), 100U);
  EXPECT_EQ(db.stats().last_trim->actor, "ana");
  EXPECT_EQ(db.read_log(80).next()->revision(), 81U);
  EXPECT_TRUE(throws(ErrorCode::trimmed, {"79", "80"}, [&] { db.read_log(79); }));
  EXPECT_EQ(db.trim(10).floor, 80U);
  EXPECT_TRUE(throws(ErrorCode::not_found, {"101"}, [&] { db.trim(101); }));
  EXPECT_EQ(db.trim(100).floor, 100U);
  commit(1);
  EXPECT_EQ(db.read_log(100).next()->revision(), 101U);
}

TEST_F(Retention, TrimPassesAConsumerOnlyWhenForced) {
  commit(3);
  acknowledge("slow");
  commit(3);
  acknowledge("quick");
  EXPECT_EQ(db.stats().held_back_by->name, "slow");
  EXPECT_TRUE(throws(ErrorCode::conflict, {"\"slow\"", "3"}, [&] { db.trim(4); }));
  EXPECT_EQ(db.trim(3).floor, 3U);
  EXPECT_EQ(db.trim(4, {.force = true}).floor, 4U);
  EXPECT_FALSE(db.stats().held_back_by);
  EXPECT_EQ(db.trim(6).floor, 6U);
}

TEST_F(Retention, ConsumerThatHoldsATrimBackIsNamedAsText) {
  acknowledge("a\"\xC2\x9B");
  commit(1);
  EXPECT_TRUE(throws(ErrorCode::conflict, {R"(consumer "a\"\u009b" has)"}, [&] { db.trim(1); }));
}

TEST_F(Retention, ReaderThatATrimPassedGetsTheFloorAndNoLaterRecord) {
  commit(2);
  LogReader log = Database::open(path, {.read_only = true}).read_log(0);
  log.next();
  db.trim(2);
  commit(1);
  try {
    log.next();
    FAIL() << "it read on";
  } catch (const Error& error) {
    EXPECT_EQ(error.code(), ErrorCode::trimmed);
    EXPECT_EQ(error.floor(), 2U);
  }
}

TEST_F(Retention, IdleHandleSkipsAheadOfWhatWasTrimmed) {
  const Database idle = Database::open(path);
  set_counter(idle, "first", 1);
  commit(100);
  db.trim(101);
  EXPECT_EQ(counter(idle.snapshot(), "n"), 101);
  EXPECT_EQ(set_counter(idle, "last", 1).revision, 102U);
}

TEST_F(Retention, TombstonesGoWithTheHistoryThatNeededThem) {
  std::uint64_t settled_bytes = 0;
  for (int round = 0; round < 20; ++round) {
    for (const bool erase : {false, true}) {
      db.write({}, [&](WriteTxn& txn) {
        for (int i = 0; i < 500; ++i) {
          const std::string name = std::to_string(round * 1000 + i);
          erase ? void(txn.erase(things::counters, name))
                : txn.put(things::counters, {.name = name});
        }
      });
      db.fold();
    }
    db.trim(db.revision());
    if (round == 7) settled_bytes = db.stats().tables_file_bytes;
  }
  EXPECT_LT(db.stats().tables_file_bytes, settled_bytes + 100000);
}

TEST_F(Retention, PolicyBySizeWaitsForConsumersUpToItsCap) {
  commit(30);
  acknowledge("slow");
  commit(70);
  db.set_retention({.max_bytes = 50000, .cap_bytes = 400000});
  EXPECT_EQ(db.stats().floor, 30U);
  commit(100);
  reopen();
  EXPECT_EQ(db.retention(), (RetentionPolicy{.max_bytes = 50000, .cap_bytes = 400000}));
  EXPECT_GT(db.stats().floor, 80U);
  EXPECT_LT(db.stats().log_bytes, 500000U);
}

TEST_F(Retention, PolicyByAgeRunsInTheBackgroundAndThenWritesNothing) {
  ManualClock clock;
  Options options = small_limits;
  options.clock = &clock;
  reopen(options);
  db.set_retention({.max_age = 1h});
  commit(50);
  clock.advance(30min);
  commit(50);
  EXPECT_EQ(db.stats().floor, 0U);
  clock.advance(31min);
  const Deadline deadline(Clock::system(), 60s);
  while ((db.stats().floor == 0 || db.stats().unfolded_bytes > 0) && !deadline.over()) {
    clock.advance(100ms);
    std::this_thread::sleep_for(2ms);
  }
  EXPECT_EQ(db.stats().floor, 50U);
  const Time trimmed_at = db.stats().last_trim->time;
  clock.advance(1min);
  reopen();
  EXPECT_EQ(db.stats().last_trim->time, trimmed_at);
}

TEST_F(Retention, FullDiskGivesATypedErrorAndATrimStillWorks) {
  const std::string small = directory / "small";
  std::filesystem::create_directory(small);
  constexpr int no_namespaces = 77;
  Child child([&] {
    if (!enter_own_mount_namespace() ||
        ::mount("none", small.c_str(), "tmpfs", 0, "size=4m") != 0) {
      ::_exit(no_namespaces);
    }
    Revision acknowledged = 0;
    const auto fill = [&](const Database& full) {
      return throws(ErrorCode::no_space, {}, [&] {
        while (true)
          acknowledged =
              set_counter(full, "n", static_cast<std::int64_t>(acknowledged) + 1, 2000).revision;
      });
    };
    require(fill(Database::open(small + "/db", things::schema(), {.max_unfolded_bytes = 1 << 20})),
            "no typed error");
    std::ofstream(small + "/filler") << std::string(std::size_t{4} << 20, 'x');

    const Database full = Database::open(small + "/db");
    require(counter(full.snapshot(), "n") == acknowledged && full.revision() == acknowledged,
            "a partial commit");
    require(full.trim(acknowledged).freed_bytes > 0, "the trim freed nothing");
    const Revision before = acknowledged;
    require(fill(full) && acknowledged > before + 100, "the space was not used again");
  });
  if (child.wait() == no_namespaces && std::getenv("CI") == nullptr)
    GTEST_SKIP() << "this machine forbids mount namespaces";
  EXPECT_EQ(child.wait(), 0);
}

}  // namespace
}  // namespace wakedb::testing
