#include <wakedb/admin.h>
#include <wakedb/forget.h>

#include <fstream>
#include <iostream>
#include <map>
#include <random>

#include "db/fixture.h"
#include "support/eventually.h"
#include "support/manual_clock.h"
#include "support/seed.h"
#include "support/stored_bytes.h"

namespace wakedb::testing {
namespace {

using things::counters;

void flip_bit_in(const std::string& path, std::uint64_t bit) {
  std::fstream file(path, std::ios::in | std::ios::out | std::ios::binary);
  const auto offset = static_cast<std::streamoff>(bit / 8);
  const int byte = file.seekg(offset).get();
  file.seekp(offset).put(static_cast<char>(byte ^ (1 << (bit % 8))));
}

/// A database whose latest changes are in key files. Its clock stands still, so it never folds for
/// being idle.
class KeyFiles : public ::testing::Test {
 protected:
  KeyFiles() {
    db.write({}, [&](WriteTxn& txn) {
      for (int number = 0; number < 300; ++number) put(txn, "row-" + std::to_string(number), 0);
    });
    set_counter(db, "ballast", model["ballast"] = 0, 200 << 10);
    db.fold();
    for (int number = 0; number < 100; ++number) change("row-" + std::to_string(number * 7 % 330));
  }

  void put(WriteTxn& txn, const std::string& name, std::int64_t value) {
    txn.put(counters, {.name = name, .value = value, .payload = std::vector<std::uint8_t>(100, 7)});
    model[name] = value;
  }

  /// Every fifth change is a delete.
  void change(const std::string& name) {
    db.write({}, [&](WriteTxn& txn) {
      if (++changes % 5 != 0) return put(txn, name, changes);
      txn.erase(counters, name);
      model.erase(name);
    });
  }

  /// What a kill would leave. The copy is made again if the background changed a file meanwhile.
  std::string copy_as_killed(const std::string& name) const {
    std::string copy = directory / name;
    for (std::error_code failure = std::make_error_code(std::errc::interrupted); failure;) {
      std::filesystem::remove_all(copy);
      const std::vector<std::string> before = key_files_in(path);
      std::filesystem::copy(path, copy, std::filesystem::copy_options::recursive, failure);
      if (key_files_in(path) != before) failure = std::make_error_code(std::errc::interrupted);
    }
    return copy;
  }

  /// False if the reader says `damaged`.
  bool reads_as_the_model(const Database& reader) const {
    try {
      const Snapshot now = reader.snapshot();
      std::map<std::string, std::int64_t> found;
      for (const auto row : now.scan(counters)) found.emplace(row.name(), row.value());
      EXPECT_TRUE(found == model);
      for (int number = 0; number < 330; number += 7) {
        const std::string name = "row-" + std::to_string(number);
        EXPECT_EQ(counter(now, name),
                  model.contains(name) ? std::optional(model.at(name)) : std::nullopt);
      }
      return true;
    } catch (const Error& error) {
      EXPECT_EQ(error.code(), ErrorCode::damaged) << error.what();
      return false;
    }
  }

  ManualClock clock;
  Options options{
      .max_unfolded_bytes = tiny_backlog_bytes, .max_table_bytes = 64 << 20, .clock = &clock};
  Options reading{.read_only = true, .max_table_bytes = 64 << 20};
  TempDirectory directory;
  std::string path = directory / "db";
  Database db = Database::open(path, things::schema(), options);
  std::map<std::string, std::int64_t> model;
  std::int64_t changes = 0;
};

TEST_F(KeyFiles, StandInForAFoldOfLargeTablesAndGoWithTheNext) {
  EXPECT_GT(db.stats().unfolded_bytes, 3 * tiny_backlog_bytes);
  EXPECT_FALSE(key_files_in(path).empty());
  EXPECT_TRUE(reads_as_the_model(db));
  EXPECT_TRUE(reads_as_the_model(Database::open(path, reading)));
  EXPECT_EQ(db.history(counters, "row-7").size(), 2U);
  verify_database(path);
  backup(path, directory / "backup");
  EXPECT_TRUE(reads_as_the_model(Database::open(directory / "backup")));

  const Snapshot before = db.snapshot();
  db.fold();
  EXPECT_TRUE(key_files_in(path).empty());
  EXPECT_TRUE(reads_as_the_model(db));
  EXPECT_EQ(counter(before, "row-7"), model.at("row-7"));
}

TEST_F(KeyFiles, AWriterThatHasJustOpenedNeedNotWaitForAFold) {
  options.lock_timeout = Duration::zero();
  db = Database::open(copy_as_killed("killed"), options);
  // Unless the kill came just as the log was due to be filed.
  EXPECT_TRUE(
      eventually([&] { return !throws(ErrorCode::timed_out, {}, [&] { change("row-1"); }); }));
  EXPECT_TRUE(reads_as_the_model(db));
}

TEST_F(KeyFiles, AreMergedAndDoNotPutOffAFoldForEver) {
  const std::uint64_t tables_bytes = db.stats().tables_file_bytes;
  for (int number = 0; number < 1500; ++number) {
    change("row-" + std::to_string(number % 300));
    ASSERT_LT(key_files_in(path).size(), 32U);
    ASSERT_TRUE(number % 50 != 0 || db.stats().unfolded_bytes < 2 * tables_bytes);
  }
  EXPECT_TRUE(reads_as_the_model(db));
}

TEST_F(KeyFiles, SpareAnOpenAfterAKillTheLogThatTheyCoverAndStillCheckItsRows) {
  const std::string copy = copy_as_killed("killed");
  // This row changed only once, early in the log that is filed.
  for (const auto& entry : std::filesystem::directory_iterator(copy + "/log")) {
    const std::string content = read_file(entry.path());
    if (entry.path().extension() != ".log") continue;
    for (std::size_t at = 0;
         (at = content.find(std::string("row-7\0", 6), at + 1)) < content.size();)
      flip_bit_in(entry.path(), 8 * at);
  }
  const Database reader = Database::open(copy, reading);
  const Snapshot now = reader.snapshot();
  EXPECT_EQ(counter(now, "row-14"), model.at("row-14"));
  EXPECT_TRUE(throws(ErrorCode::damaged, {"wakedb rebuild"}, [&] { counter(now, "row-7"); }));
  std::ignore = repair(copy, {.drop_history = true});
  verify_database(copy);
  EXPECT_EQ(counter(reader.snapshot(), "row-14"), model.at("row-14"));
}

TEST_F(KeyFiles, OnesThatAreAheadOfTheLogOrMissingAreNotUsed) {
  const std::string copy = copy_as_killed("killed");
  const auto model_of_copy = model;
  for (int number = 0; number < 40; ++number) change("row-1");
  for (const std::string& file : key_files_in(copy_as_killed("later"))) {
    std::filesystem::copy(file, copy + "/log", std::filesystem::copy_options::skip_existing);
  }
  model = model_of_copy;
  EXPECT_TRUE(reads_as_the_model(Database::open(copy, reading)));
  for (const std::string& file : key_files_in(copy)) {
    std::filesystem::remove(file);
    EXPECT_TRUE(reads_as_the_model(Database::open(copy, reading)));
  }
}

TEST_F(KeyFiles, KeepNoKeyThatWasForgotten) {
  set_counter(db, "the-person", 1);
  db.write({}, [](WriteTxn& txn) { txn.erase(counters, "the-person"); });
  for (int number = 0; number < 40; ++number) change("row-1");
  forget(db, "counters", {{"the-person"}}, {.actor = "dpo", .reason = "asked"});
  EXPECT_FALSE(is_stored_anywhere(path, "the-person"));
  EXPECT_TRUE(reads_as_the_model(db));
}

TEST_F(KeyFiles, FlippedBitGivesTheRightAnswerAtOnceOrAtTheSecondTry) {
  const std::string copy = copy_as_killed("killed");
  const std::vector<std::string> files = key_files_in(copy);
  std::mt19937_64 random(seed());
  int refused = 0;
  const int flips = rounds(120, 4000);
  for (int round = 0; round < flips && !HasFailure(); ++round) {
    const std::string& file = files.at(random() % files.size());
    const std::uint64_t bit = random() % (8 * std::filesystem::file_size(file));
    SCOPED_TRACE(file + ", bit " + std::to_string(bit));
    std::optional<Database> reader;
    if (round % 2 == 0) {
      ASSERT_TRUE(reads_as_the_model(reader.emplace(Database::open(copy, reading))));
    }
    flip_bit_in(file, bit);
    if (!reader) reader = Database::open(copy, reading);
    if (!reads_as_the_model(*reader)) {
      ++refused;
      EXPECT_TRUE(reads_as_the_model(*reader));
    }
    flip_bit_in(file, bit);
  }
  EXPECT_GT(refused, 0);
  std::cout << flips << " flips, " << refused << " refused once\n";
}

TEST_F(KeyFiles, NoFoldIsBuiltOnOneThatIsDamaged) {
  std::mt19937_64 random(seed());
  for (int round = rounds(12, 300); round > 0 && !HasFailure(); --round) {
    const std::string copy = copy_as_killed("killed");
    const std::vector<std::string> files = key_files_in(copy);
    const std::string& file = files.at(random() % files.size());
    const Database writer = Database::open(copy, options);
    flip_bit_in(file, random() % (8 * std::filesystem::file_size(file)));
    if (throws(ErrorCode::damaged, {"try again"}, [&] { writer.fold(); })) writer.fold();
    EXPECT_TRUE(key_files_in(copy).empty());
    EXPECT_TRUE(reads_as_the_model(writer));
    verify_database(copy);
  }
}

}  // namespace
}  // namespace wakedb::testing
