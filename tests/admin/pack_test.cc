#include <fmt/format.h>
#include <wakedb/json.h>
#include <wakedb/replica.h>

#include <filesystem>

#include "admin/histories.h"
#include "log/pack_format.h"
#include "log/row_delta.h"
#include "support/eventually.h"
#include "support/manual_clock.h"
#include "support/stored_bytes.h"

namespace wakedb::testing {
namespace {

class Packing : public AdminTest {
 protected:
  /// Changes one field of a random row of 1 KB at a time.
  void beat(int rows, int changes, int each_transaction) {
    for (int done = 0; done < changes; done += each_transaction) {
      db.write_async({}, [&](WriteTxn& txn) {
        for (int i = 0; i < each_transaction; ++i) {
          const auto row = random() % static_cast<unsigned>(rows);
          std::mt19937_64 content(row);
          std::vector<std::uint8_t> payload(1000);
          for (std::uint8_t& byte : payload) byte = static_cast<std::uint8_t>(content());
          txn.put(things::counters,
                  {.name = fmt::format("row-{}", row), .value = ++beats_, .payload = payload});
        }
      });
    }
    db.sync();
  }

  std::vector<std::string> past_states() {
    std::vector<std::string> states;
    for (Revision revision = db.snapshot().floor(); revision <= db.revision(); revision += 7) {
      states.push_back(contents(db.snapshot_at(revision)));
      for (const Change& change : db.diff(revision, db.revision()))
        states.back() += to_json(change);
    }
    return states;
  }

 private:
  std::int64_t beats_ = 0;
};

TEST_F(Packing, EveryReaderSeesTheSameAsBefore) {
  reopen({.segment_bytes = 16 << 10});
  write_history(db, 300, random);
  const auto before = std::tuple(records(db), past_states(), digest(db, 0, db.revision()).text);
  const Revision middle = db.revision_at(db.snapshot_at(150).time());
  LogReader under_way = db.read_log(100);

  const Packed packed = pack(db);
  EXPECT_LT(packed.bytes_after, packed.bytes_before);
  EXPECT_EQ(db.stats().packs, 1U);
  EXPECT_EQ(std::tuple(records(db), past_states(), digest(db, 0, db.revision()).text), before);
  EXPECT_EQ(db.revision_at(db.snapshot_at(150).time()), middle);
  const Transaction next = under_way.next().value();
  EXPECT_EQ(next.record(), std::get<0>(before).at(100));
  EXPECT_EQ(verify_database(path).revision, db.revision());
}

TEST_F(Packing, HistoryOfARowGivesItsWholeTransactionsEvenAfterAClose) {
  beat(3, 60, 6);
  const auto describe = [](const std::vector<RowVersion>& versions) {
    std::vector<std::string> texts;
    texts.reserve(versions.size());
    for (const RowVersion& version : versions) {
      texts.push_back(fmt::format("{} {} {} {}", to_json(version.change()), version.ordinal,
                                  version.transaction.position().chain,
                                  version.transaction.record()));
    }
    return texts;
  };
  const auto before = describe(db.history(things::counters, "row-1"));
  ASSERT_GT(before.size(), 3U);
  pack(db);
  const std::vector<RowVersion> packed = db.history(things::counters, "row-1");
  db.close();
  EXPECT_EQ(describe(packed), before);
}

TEST_F(Packing, CopiesAndRepairsWorkOnPackedLog) {
  write_history(db, 120, random);
  pack(db);
  write_history(db, 20, random);
  const auto expected = std::pair(records(db), contents(db.snapshot()));
  const auto expect_same = [&](const std::string& copy) {
    verify_database(copy);
    const Database opened = Database::open(copy);
    EXPECT_EQ(std::pair(records(opened), contents(opened.snapshot())), expected) << copy;
  };
  backup(path, directory / "backup");
  expect_same(directory / "backup");
  replay(path, directory / "replay");
  expect_same(directory / "replay");

  const Database replica = create_replica(directory / "replica", first_record(db));
  for (const std::string& record : expected.first) append_record(replica, record);
  replica.close();
  expect_same(directory / "replica");

  db.close();
  std::filesystem::remove(tables);
  rebuild(path);
  expect_same(path);
}

TEST_F(Packing, OneChangedFieldOfALargeRowKeepsUnderAHundredBytes) {
  for (const int each_transaction : {1, 100}) {
    beat(200, 2000, 100);
    const std::uint64_t before = pack(db).bytes_after;
    beat(200, 10000, each_transaction);
    EXPECT_LT(pack(db).bytes_after - before, 100U * 10000) << each_transaction;
  }
}

TEST_F(Packing, WhatDistantRowsHaveInCommonIsStoredOnce) {
  std::vector<std::vector<std::uint8_t>> certificates(100, std::vector<std::uint8_t>(1000));
  for (auto& certificate : certificates) {
    for (std::uint8_t& byte : certificate) byte = static_cast<std::uint8_t>(random());
  }
  const std::uint64_t before = pack(db).bytes_after;
  db.write({}, [&](WriteTxn& txn) {
    for (std::size_t row = 0; row < 2000; ++row) {
      txn.put(things::counters,
              {.name = fmt::format("holder-{}-of-one", row), .payload = certificates[row % 100]});
    }
  });
  const std::vector<std::string> logged = records(db);
  EXPECT_LT(pack(db).bytes_after - before, 2000U * 200);
  EXPECT_TRUE(records(db) == logged);
}

TEST_F(Packing, BackgroundPacksOldLogAndJoinsSmallPacks) {
  ManualClock clock;
  reopen({.max_unfolded_bytes = 64 << 10,
          .segment_bytes = 64 << 10,
          .clock = &clock,
          .max_unpacked_bytes = 256 << 10});
  for (int round = 0; round < 12; ++round) {
    beat(4, 200, 1);
    db.fold();
    ASSERT_TRUE(eventually([&] {
      clock.advance(std::chrono::seconds(1));
      const Stats stats = db.stats();
      return stats.log_bytes - stats.packed_bytes < 512 << 10;
    }));
  }
  EXPECT_TRUE(eventually([&] {
    clock.advance(std::chrono::seconds(1));
    return db.stats().packs < 8;
  }));
  EXPECT_EQ(records(db).size(), 2400U);
  verify_database(path);
  db.close();
}

TEST_F(Packing, WhatIsTrimmedIsInNoNewCopyAndLeavesAtTheNextPack) {
  put({.project = "web", .id = 1, .note = "hunter2 hunter2"});
  db.fold();
  db.write({}, [](WriteTxn& txn) { txn.erase(things::tasks, "web", 1); });
  db.trim(db.revision());
  ASSERT_TRUE(is_stored_anywhere(path, "hunter2"));

  backup(path, target);
  replay(path, directory / "replay");
  pack(db);
  const Position floor = db.snapshot().position();
  db.close();
  for (const std::string& copy : {target, directory / "replay", path}) {
    EXPECT_FALSE(is_stored_anywhere(copy, "hunter2")) << copy;
    const Database opened = Database::open(copy);
    LogReader log = opened.read_log(floor);
    set_counter(opened, "next", 1);
    EXPECT_EQ(log.next()->revision(), 3U);
    EXPECT_EQ(verify_database(copy).floor, 2U);
  }
}

TEST_F(Packing, SizeOfRetentionCountsWhatTheDiskHolds) {
  beat(4, 2000, 1);
  const std::uint64_t packed = pack(db).bytes_after;
  db.set_retention({.max_bytes = packed + (1U << 20U)});
  set_counter(db, "later", 1);
  reopen();
  EXPECT_EQ(db.snapshot().floor(), 0U);
  db.set_retention({.max_bytes = 0});
  EXPECT_GE(db.snapshot().floor(), 2000U);
}

TEST_F(Packing, AnyImageComesBackFromItsDifferenceFromAnyOther) {
  const auto edited = [&](std::string text) {
    for (auto edits = random() % 4; edits > 0; --edits) {
      const std::size_t at = random() % (text.size() + 1);
      text.replace(at, random() % 12, random() % 12, static_cast<char>(random()));
    }
    return text;
  };
  std::string base;
  for (int round = 0; round < 5000; ++round) {
    const std::string image = edited(base) + 'x';
    std::string delta;
    ASSERT_TRUE(detail::encode_delta(base, image, SIZE_MAX, delta));
    std::string decoded(image.size(), '\0');
    detail::apply_delta(base, delta, decoded);
    ASSERT_EQ(decoded, image);
    base = image.substr(0, 300);
  }
}

}  // namespace
}  // namespace wakedb::testing
