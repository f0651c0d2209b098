// The ways out of a full disk, on tmpfs.

#include "db/small_disk.h"

#include <wakedb/admin.h>
#include <wakedb/consumer.h>

#include "handle.h"
#include "history/condense.h"
#include "support/eventually.h"

namespace wakedb::testing {
namespace {

std::string relay_note(const Database& db) {
  const Snapshot snapshot = db.snapshot();
  return std::string(snapshot.note("relay", "state").value_or(""));
}

TEST_F(SmallDisk, DatabaseThatFilledItsDiskAlwaysComesBackByATrim) {
  for (const std::uint64_t mebibytes : {1U, 3U, 12U}) {
    on_disk_of(mebibytes, [&] {
      for (int round = 0; round < 3; ++round) {
        const Database db = open();
        const Revision before = db.revision();
        commit_until_full(db);
        require(db.revision() > before + rows / 2, "the room did not come back");
        require(db.trim(db.revision()).freed_bytes > 0, "the trim freed nothing");
      }
      verify_database(path);
    });
  }
}

TEST_F(SmallDisk, TrimComesBackFromAKillAndAnotherProgramFillingTheDisk) {
  for (const std::uint64_t mebibytes : {3U, 24U}) {
    on_disk_of(mebibytes, [&] {
      // New rows, which no fold has seen, are what takes the most room to fold.
      Child writer([&] {
        const Database db = open();
        commit(db, rows * 2 / 5);
        ::_exit(0);
      });
      require(writer.wait() == 0, "the writer failed");
      fill_disk();
      const Database db = open();
      require(db.trim(db.revision()).freed_bytes > 0, "the trim freed nothing");
      require(db.stats().unfolded_bytes == 0, "the log was not folded");
      commit(db, 10);
      verify_database(path);
    });
  }
}

TEST_F(SmallDisk, CapKeepsCommitsGoingBesideAnIdleReaderEvenIfItIsLargerThanTheDisk) {
  for (const std::uint64_t mebibytes : {2U, 8U}) {
    for (const std::uint64_t cap : {std::uint64_t{200} << 10, std::uint64_t{1} << 30}) {
      on_disk_of(mebibytes, [&] {
        const Database db = open();
        db.set_retention({.cap_bytes = cap});
        commit(db, rows);
        const Database idle = Database::open(path, {.read_only = true});
        idle.snapshot();
        commit(db, 15 * rows);
        const Stats stats = db.stats();
        require(stats.floor > 0, "nothing was trimmed");
        require(stats.log_bytes >= std::min(cap, mebibytes << 17U), "too much was trimmed");
        verify_database(path);
      });
    }
  }
}

TEST_F(SmallDisk, CapGivesUpHistoryToAnotherProgramOnlyForACommit) {
  on_disk_of(8, [&] {
    open().set_retention({.cap_bytes = 1 << 30});
    commit(open(), 2 * rows);
    fill_disk();
    open().write({}, [](WriteTxn& txn) { txn.set_consumer_position("reader", txn.position()); });
    require(open().stats().floor == 0, "history went for a position");

    int refused = 0;
    for (int i = 0; i < 20; ++i) {
      try {
        commit(open(), 50);
      } catch (const Error& error) {
        require(error.code() == ErrorCode::no_space, error.what());
        ++refused;
      }
    }
    require(refused <= 1, "it was stuck");
    require(open().stats().floor > 0, "the disk was never full");
  });
}

TEST_F(SmallDisk, CapGivesUpNoHistoryWhereThatWouldNotHelp) {
  on_disk_of(24, [&] {
    const Database db = open();
    db.set_retention({.cap_bytes = std::uint64_t{1} << 30});
    commit(db, 1500);
    db.fold();
    write_file(directory / "spare room", std::string(std::size_t{4} << 20, 'x'));
    fill_disk();
    std::filesystem::remove(directory / "spare room");
    require(throws(ErrorCode::no_space, {}, [&] { set_counter(db, "large", 1, 5 << 20); }),
            "the large commit was not refused");
    commit(db, 20);
    require(db.snapshot().floor() == 0, "history went for a commit that could never fit");

    bool was_refused = false;
    const auto commit_meanwhile = [&](double) {
      if (std::exchange(was_refused, true)) return;
      fill_disk();
      commit_until_full(db);
      require(db.snapshot().floor() == 0, "history went although a reader kept its files");
    };
    verify_database(path, {.progress = commit_meanwhile});
    require(was_refused, "the reader never reported progress");
  });
}

TEST_F(SmallDisk, PositionsCanBeStoredWithoutEndAndEveryReaderGetsPastThem) {
  on_disk_of(2, [&] {
    const Database db = open();
    commit_until_full(db);
    fill_disk();
    const Revision last = db.revision();
    const Database other = Database::open(path, {.read_only = true});
    const Position positions[] = {db.read_log(last - 1).position(), db.read_log(last).position()};
    std::vector<LogReader> readers;
    // Together they are larger than the disk.
    constexpr int stores = 5000;
    for (int i = 1; i <= stores; ++i) {
      db.write({}, [&](WriteTxn& txn) {
        txn.set_consumer_position("relay", positions[i % 2]);
        txn.set_note("relay", "state", fmt::format("{:200}", i));
      });
      if (i % 500 != 0) continue;
      require(relay_note(other) == fmt::format("{:200}", i), "a stale note");
      readers.push_back(other.read_log(last));
    }
    require(db.stats().floor == 0, "history was given up");
    require(db.stats().log_bytes < 2 << 20, "the log is said to be larger than its disk");
    verify_database(path);

    require(db.trim(last - 1).freed_bytes > 0, "the trim freed nothing");
    commit(db);
    readers.push_back(other.read_log(last - 1));
    readers.back().next();
    for (LogReader& reader : readers)
      require(reader.next(Wait::none())->revision() == last + 1, "a reader lost its way");
    verify_database(path);

    const TempDirectory roomy;
    backup(path, roomy / "copy");
    verify_database(roomy / "copy");
    require(relay_note(Database::open(roomy / "copy")) == fmt::format("{:200}", stores),
            "the copy has a stale note");
  });
}

TEST_F(SmallDisk, CondensingThatIsCutShortAtAnyRemovalLosesNothing) {
  namespace fs = std::filesystem;
  const TempDirectory saved;
  const Options options = {.durability = Durability::buffered, .segment_bytes = 16 << 10};
  Database db = Database::open(path, things::schema(), options);
  set_counter(db, "n", 1);
  for (int i = 1; i <= 300; ++i)
    db.write({}, [&](WriteTxn& txn) { txn.set_note("relay", "state", fmt::format("{:200}", i)); });
  db.fold();
  db.close();
  fs::copy(path + "/log", saved / "log");
  db = Database::open(path, options);
  detail::condense_bookkeeping(detail::Handle::engine_of(db));
  db.close();

  int removals = 0;
  for (const fs::path& removed : fs::directory_iterator(saved / "log")) {
    if (removed.extension() != ".log" || fs::exists(path / fs::path("log") / removed.filename()))
      continue;
    SCOPED_TRACE(removed);
    const std::string copy = saved / std::to_string(++removals);
    fs::copy(path, copy, fs::copy_options::recursive);
    fs::copy(removed, copy + "/log");
    verify_database(copy);
    const Database again = Database::open(copy, options);
    EXPECT_EQ(relay_note(again), fmt::format("{:200}", 300));
    set_counter(again, "n", 2);
    EXPECT_EQ(again.read_log(1).next()->revision(), 2U);
    again.trim(2);
    EXPECT_EQ(again.stats().log_segments, 1U);
  }
  EXPECT_GT(removals, 2);
}

TEST_F(SmallDisk, ConsumerWorksThroughItsBacklogOnAFullDiskAndSoFreesIt) {
  on_disk_of(2, [&] {
    const Database db = Database::open(
        path, things_with(R"(stored: "counters")", R"(stored: "counters", topic: "Counter")"),
        {.on_error = [](const BackgroundError&) {}});
    Consumer::open(db, {.name = "mailer"}).value();
    db.set_retention({.max_bytes = 0});
    commit_until_full(db);
    fill_disk();
    Consumer mailer = Consumer::open(db, {.name = "mailer"}).value();
    Revision handled = 0;
    while (mailer.next(Wait::none())) {
      mailer.acknowledge();
      mailer.flush();
      ++handled;
    }
    require(handled == db.revision(), "it missed a transaction");
    commit(db, rows);
  });
}

TEST_F(SmallDisk, TrimFreesItsSpaceBesideAnIdleProcessWhoseReadsStayValid) {
  on_disk_of(16, [&] {
    enum Stage { started, written, read, trimmed };
    const auto stage = make_shared_with_children<std::atomic<Stage>>();
    const auto await = [&](Stage wanted) {
      require(eventually([&] { return *stage == wanted; }), "the other process is stuck");
    };
    Child idle([&] {
      await(written);
      const Database db = Database::open(path, {.read_only = true});
      std::vector<Transaction> in_hand;
      for (LogReader log = db.read_log(0); auto next = log.next(Wait::none());)
        in_hand.push_back(*next);
      const Snapshot snapshot = db.snapshot();
      const auto value = counter(snapshot, "0");
      *stage = read;
      await(trimmed);
      for (const Transaction& transaction : in_hand) {
        const auto row = transaction.changes()[0].after(things::counters);
        require(row->value() == static_cast<std::int64_t>(transaction.revision()), "it changed");
      }
      require(counter(snapshot, "0") == value, "the snapshot changed");
    });
    rows = 10;
    const Database db = open();
    commit(db, 2000);
    *stage = written;
    await(read);
    const std::uint64_t before = free_bytes();
    const std::uint64_t freed = db.trim(db.revision()).freed_bytes;
    require(freed > 3 << 20, "the trim freed too little");
    require(eventually([&] { return free_bytes() > before + freed * 3 / 4; }), "it is still held");
    *stage = trimmed;
    require(idle.wait() == 0, "the idle process failed");
  });
}

TEST_F(SmallDisk, CompactAndRebuildOnAFullDiskNameAStepThatWorks) {
  on_disk_of(8, [&] {
    commit(open(), rows);
    fill_disk();
    require(throws(ErrorCode::no_space, {"free some space", "`wakedb compact` again"},
                   [&] { compact(path); }),
            "compact named no step");
    require(throws(ErrorCode::no_space, {"free some other space", "`wakedb rebuild` again"},
                   [&] { rebuild(path); }),
            "rebuild named no step");
    std::filesystem::remove(directory / "filler");
    require(compact(path).revision == rows && rebuild(path) == rows, "a commit was lost");
    verify_database(path);
  });
}

TEST_F(SmallDisk, LogIsPackedOnADiskThatOtherFilesHalfFill) {
  on_disk_of(12, [&] {
    write_file(directory / "other", std::string(7 << 20, 'x'));
    const Database db = open();
    commit(db, 600);
    db.fold();
    db.close();
    require(open().stats().packs > 0, "nothing was packed");
  });
}

TEST_F(SmallDisk, ReserveOfAClosedDatabaseIsSmall) {
  rows = 100;
  const Database db = Database::open(path, things::schema(), {.durability = Durability::buffered});
  commit(db, 1000);
  EXPECT_GT(std::filesystem::file_size(path + "/log/reserve"), 2U << 20);
  db.close();
  EXPECT_LT(std::filesystem::file_size(path + "/log/reserve"), 256U << 10);
}

}  // namespace
}  // namespace wakedb::testing
