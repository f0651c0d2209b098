#include <fcntl.h>
#include <gtest/gtest.h>
#include <unistd.h>
#include <wakedb/admin.h>

#include <atomic>
#include <filesystem>
#include <thread>

#include "db/fixture.h"
#include "handle.h"
#include "os/bytes.h"
#include "store/lmdb_environment.h"
#include "store/pages.h"
#include "support/child.h"

namespace wakedb::testing {
namespace {

class DamagedDatabase : public DatabaseTest {
 protected:
  DamagedDatabase() {
    db.write({}, [](WriteTxn& txn) {
      for (int i = 1000; i < 2000; ++i) {
        txn.put(things::counters, {.name = "counter " + std::to_string(i), .value = i});
      }
    });
    db.fold();
  }

  /// Runs `body` in a child with a handle of its own, and returns the exit code.
  int in_child(const std::function<void(const Database&)>& body) {
    db.close();
    return Child([&] {
             ::dup2(::open(errors.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600), STDERR_FILENO);
             body(Database::open(path));
           })
        .wait();
  }

  std::string errors = directory / "errors";
  std::string tables = path + "/tables.mdb";
};

TEST_F(DamagedDatabase, RowThatALeafHidesCannotBeCreatedAgain) {
  db.close();
  std::string content = read_file(tables);
  const std::size_t page_bytes = detail::from_bytes<detail::MetaPage>(content).free.page_bytes;
  const std::size_t leaf = content.find("counter 1500") / page_bytes * page_bytes;
  // Clearing the lowest bit that is set takes entries off the leaf's count.
  char& count = content[leaf + offsetof(detail::PageHeader, gap_start)];
  count = static_cast<char>(count & (count - 1));
  write_file(tables, content);

  reopen();
  int refused = 0;
  for (int i = 1000; i < 2000; ++i) {
    const std::string name = "counter " + std::to_string(i);
    try {
      db.write({}, [&](WriteTxn& txn) {
        if (!txn.get(things::counters, name)) txn.put(things::counters, {.name = name});
      });
    } catch (const Error& error) {
      ASSERT_EQ(error.code(), ErrorCode::damaged);
      ++refused;
    }
  }
  EXPECT_GT(refused, 0);
  EXPECT_EQ(db.revision(), 1U);
}

TEST_F(DamagedDatabase, FileThatIsCutWhileOpenIsNeitherReadNorFoldedInto) {
  set_counter(db, "unfolded", 1);
  std::filesystem::resize_file(tables, 0);
  EXPECT_TRUE(throws(ErrorCode::damaged, {"tables.mdb", "cut"}, [&] { db.snapshot(); }));
  EXPECT_TRUE(throws(ErrorCode::damaged, {"tables.mdb", "cut"}, [&] { db.fold(); }));
  EXPECT_TRUE(throws(ErrorCode::damaged, {"tables.mdb", "cut"}, [&] { db.stats(); }));
  EXPECT_EQ(std::filesystem::file_size(tables), 0U);
}

TEST_F(DamagedDatabase, CutUnderAnOpenSnapshotGivesTheRightAnswerOrDamaged) {
  db.close();
  const std::string whole = read_file(tables);
  for (std::size_t bytes = 0; bytes < whole.size(); bytes += 3072) {
    SCOPED_TRACE(bytes);
    write_file(tables, whole);
    reopen({.read_only = true});
    const Snapshot snapshot = db.snapshot();
    auto scan = snapshot.scan(things::counters);
    auto at = scan.begin();
    ASSERT_EQ(counter(snapshot, "counter 1999"), 1999);
    std::filesystem::resize_file(tables, bytes);

    int rows = 1;
    const bool scanned = detail::finds_no_damage([&] {
      while (++at != scan.end()) ++rows;
    });
    EXPECT_TRUE(!scanned || rows == 1000);
    int answers = 0;
    for (int i = 1000; i < 2000; i += 9) {
      detail::finds_no_damage([&] {
        EXPECT_EQ(counter(snapshot, "counter " + std::to_string(i)), i);
        ++answers;
      });
    }
    EXPECT_TRUE(bytes > 0 || (!scanned && answers == 0));
    db.close();
  }
}

TEST_F(DamagedDatabase, CutStopsEveryThreadThatIsScanning) {
  std::atomic<int> started = 0;
  const auto scan_until_damaged = [&] {
    const Snapshot snapshot = db.snapshot();
    ++started;
    EXPECT_TRUE(throws(ErrorCode::damaged, {"tables.mdb", "wakedb rebuild"}, [&] {
      while (snapshot.scan(things::counters).count() == 1000) {
      }
    }));
  };
  const std::jthread first(scan_until_damaged);
  const std::jthread second(scan_until_damaged);
  while (started < 2) std::this_thread::yield();
  std::filesystem::resize_file(tables, 0);
}

TEST_F(DamagedDatabase, CutDuringAWriteCommitsNothingAndARebuildMendsIt) {
  EXPECT_TRUE(throws(ErrorCode::damaged, {"tables.mdb", "cut"}, [&] {
    db.write({}, [&](WriteTxn& txn) {
      txn.put(things::counters, {.name = "counter 1500", .value = 1});
      std::filesystem::resize_file(tables, 0);
    });
  }));
  EXPECT_EQ(rebuild(path), 1U);
  EXPECT_EQ(counter(db.snapshot(), "counter 1500"), 1500);
}

// The rest of a page in which a cut falls reads as zeros, and raises no signal.

TEST_F(DamagedDatabase, CutInsideTheLastPageDuringAWriteCommitsNothing) {
  // These leave free pages, so that only the large row is put at the end of the file.
  for (int i = 0; i < 4; ++i) {
    set_counter(db, "small", i);
    db.fold();
  }
  set_counter(db, "large", 1, 50'000);
  db.fold();
  const Revision before = db.revision();
  const std::string content = read_file(tables);
  const std::size_t cut = content.rfind(std::string(100, 7));
  ASSERT_LT(content.size() - cut, detail::from_bytes<detail::MetaPage>(content).free.page_bytes);

  EXPECT_TRUE(throws(ErrorCode::damaged, {"tables.mdb", "cut"}, [&] {
    db.write({}, [&](WriteTxn& txn) {
      txn.put(things::counters, {.name = "large", .value = 2});
      std::filesystem::resize_file(tables, cut);
    });
  }));
  write_file(tables, content);
  EXPECT_EQ(db.revision(), before);
}

TEST_F(DamagedDatabase, CutInsideThePageThatAScanHasReachedGivesNoWrongRow) {
  for (const char* unfolded : {"a", "b", "z"}) set_counter(db, unfolded, 1);
  const Snapshot snapshot = db.snapshot();
  auto scan = snapshot.scan(things::counters);
  auto at = scan.begin();
  std::filesystem::resize_file(tables, read_file(tables).find("counter 1000"));
  EXPECT_TRUE(throws(ErrorCode::damaged, {"tables.mdb", "cut"}, [&] {
    ++at;
    ++at;
  }));
}

TEST_F(DamagedDatabase, CutDuringAFoldIsFoundBeforeLmdbMeetsIt) {
  detail::CheckpointWriter writer(*detail::Handle::engine_of(db).checkpoint());
  writer.put(detail::make_key(detail::spaces::first_table, "a"), {});
  std::filesystem::resize_file(tables, 0);
  EXPECT_TRUE(throws(ErrorCode::damaged, {"tables.mdb"},
                     [&] { writer.put(detail::make_key(detail::spaces::first_table, "b"), {}); }));
  EXPECT_TRUE(throws(ErrorCode::damaged, {"tables.mdb", "cut"}, [&] { writer.commit(); }));
}

TEST_F(DamagedDatabase, ViewOfARowThatWasCutOffNeverShowsZeros) {
  const int exit_code = in_child([&](const Database& own) {
    const Snapshot snapshot = own.snapshot();
    const auto row = snapshot.get(things::counters, "counter 1500");
    std::filesystem::resize_file(tables, 0);
    require(throws(ErrorCode::damaged, {}, [&] { counter(snapshot, "counter 1500"); }), "no error");
    require(row->value() == 1500, "a wrong value");
  });
  EXPECT_EQ(exit_code, 3);
  EXPECT_NE(read_file(errors).find(tables + " is damaged: it was cut"), std::string::npos);
}

TEST_F(DamagedDatabase, CutThatLmdbMeetsEndsTheProcessWithTheNextStep) {
  const int exit_code = in_child([&](const Database&) {
    const auto lmdb = detail::LmdbEnvironment::share(detail::Location(path, {}), tables, {}, false);
    std::filesystem::resize_file(tables, 0);
    MDB_stat stat{};
    mdb_env_stat(lmdb->handle(), &stat);
  });
  EXPECT_EQ(exit_code, 3);
  EXPECT_NE(read_file(errors).find("wakedb rebuild"), std::string::npos);
}

TEST_F(DamagedDatabase, CutOfTheLogEndsTheProcessWithTheNextStep) {
  const int exit_code = in_child([&](const Database& own) {
    LogReader log = own.read_log(0);
    const auto transaction = log.next();
    for (const std::filesystem::path& file : std::filesystem::directory_iterator(path + "/log"))
      std::filesystem::resize_file(file, 0);
    require(transaction->changes()[0].after(things::counters)->value() == 1000, "a wrong value");
    log.next(Wait::none());
  });
  EXPECT_EQ(exit_code, 3);
  EXPECT_NE(read_file(errors).find("wakedb verify"), std::string::npos);
  EXPECT_TRUE(throws(ErrorCode::damaged, {"wakedb rebuild"}, [&] { verify_database(path); }));
}

}  // namespace
}  // namespace wakedb::testing
