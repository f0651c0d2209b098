#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mount.h>
#include <unistd.h>
#include <wakedb/admin.h>
#include <wakedb/consumer.h>

#include <cstdlib>
#include <filesystem>
#include <random>

#include "db/fixture.h"
#include "handle.h"
#include "history/condense.h"
#include "os/disk_space.h"
#include "store/lmdb_environment.h"
#include "support/child.h"
#include "support/eventually.h"
#include "support/process.h"
#include "support/seed.h"

namespace wakedb::testing {
namespace {

std::string relay_note(const Database& db) {
  const Snapshot snapshot = db.snapshot();
  return std::string(snapshot.note("relay", "state").value_or(""));
}

/// Each test runs in a child, on file systems that only that child sees.
class SmallDisk : public ::testing::Test {
 protected:
  static constexpr int cannot_mount = 77;
  static constexpr std::size_t row_bytes = 1000;

  static void in_own_namespace(const std::function<void()>& body) {
    Child child([&] {
      if (!enter_own_mount_namespace()) ::_exit(cannot_mount);
      body();
    });
    if (child.wait() == cannot_mount && std::getenv("CI") == nullptr)
      GTEST_SKIP() << "this machine forbids such mounts";
    EXPECT_EQ(child.wait(), 0);
  }

  void on_disk_of(std::uint64_t mebibytes, const std::function<void()>& body) {
    SCOPED_TRACE(fmt::format("on a disk of {} MiB", mebibytes));
    rows = (mebibytes << 20U) / 10 / row_bytes;
    in_own_namespace([&] {
      const std::string size = fmt::format("size={}m", mebibytes);
      if (::mount("none", directory.path().c_str(), "tmpfs", 0, size.c_str()) != 0)
        ::_exit(cannot_mount);
      body();
    });
  }

  void on_btrfs(const std::function<void()>& body) {
    const TempDirectory roomy;
    const std::string image = roomy / "image";
    Child child([&] {
      if (!enter_own_mount_namespace() || run({"truncate", "-s", "128M", image}).exit_code != 0 ||
          run({"mkfs.btrfs", image}).exit_code != 0 ||
          run({"mount", "-o", "loop", image, directory.path()}).exit_code != 0) {
        ::_exit(cannot_mount);
      }
      body();
    });
    if (child.wait() == cannot_mount)
      GTEST_SKIP() << "it needs root, btrfs-progs and a loop device";
    EXPECT_EQ(child.wait(), 0);
  }

  Database open() const {
    return Database::open(path, things::schema(), {.on_error = [](const BackgroundError&) {}});
  }

  /// Puts one of the rows that together take a tenth of the disk. Packing cannot shrink it away.
  void commit(const Database& db) {
    things::Counter row{.name = std::to_string(random() % rows),
                        .value = ++commits,
                        .payload = std::vector<std::uint8_t>(row_bytes - 50)};
    for (std::uint8_t& byte : *row.payload) byte = static_cast<std::uint8_t>(random());
    db.write({}, [&](WriteTxn& txn) { txn.put(things::counters, row); });
  }
  void commit(const Database& db, std::uint64_t count) {
    for (std::uint64_t i = 0; i < count; ++i) commit(db);
  }
  void commit_until_full(const Database& db) {
    require(throws(ErrorCode::no_space, {"disk is full", "wakedb trim"},
                   [&] {
                     while (true) commit(db);
                   }),
            "no typed error");
  }

  /// Stands for another program, which takes all the space that is free.
  void fill_disk() const {
    const int file = ::open((directory / "filler").c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    off_t bytes = ::lseek(file, 0, SEEK_END);
    for (off_t step = 1 << 20; step >= 4096; step /= 2) {
      while (::posix_fallocate(file, bytes, step) == 0) bytes += step;
    }
    ::close(file);
  }
  void write_back() const {
    const int disk = ::open(directory.path().c_str(), O_RDONLY | O_CLOEXEC);
    ::syncfs(disk);
    ::close(disk);
  }
  /// btrfs finds more room once it has written out what it holds.
  void fill_btrfs() const {
    for (int round = 0; round < 2; ++round) {
      fill_disk();
      write_back();
    }
  }
  std::uint64_t free_bytes() const { return std::filesystem::space(directory.path()).available; }

  TempDirectory directory;
  std::string path = directory / "db";
  std::mt19937_64 random{seed()};
  std::uint64_t rows = 0;
  std::int64_t commits = 0;
};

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

// btrfs needs free space to change a block, unless its file is marked to be overwritten in place.
TEST_F(SmallDisk, FullBtrfsCanBeReadVerifiedAndTrimmed) {
  on_btrfs([&] {
    rows = 500;
    commit(Database::open(path, things::schema(), {.durability = Durability::buffered}), 3000);
    fill_btrfs();
    const Database db = open();
    write_back();
    require(db.stats().revision == 3000, "a commit was lost");
    verify_database(path);
    db.write({}, [](WriteTxn& txn) { txn.set_consumer_position("reader", txn.position()); });
    write_back();
    require(db.trim(db.revision()).freed_bytes > 0, "the trim freed nothing");
    commit(db, 100);
  });
}

TEST_F(SmallDisk, CopyOnBtrfsGetsTheMarkOnItsSharedFilesAndCanBeReadWhenFull) {
  on_btrfs([&] {
    const std::string original = directory / "original";
    set_counter(Database::open(original, things::schema()), "n", 1);
    std::filesystem::copy(original, path, std::filesystem::copy_options::recursive);
    const auto unmarked = [&] {
      return int{detail::is_copied_on_write(path + "/control")} +
             int{detail::is_copied_on_write(path + "/tables.mdb-lock")};
    };
    require(unmarked() == 2, "the copy has the mark");
    Database::open(path, {.read_only = true}).close();
    require(unmarked() == 0, "a file was not made anew");

    fill_btrfs();
    const Database db = Database::open(path, {.read_only = true});
    write_back();
    require(db.stats().revision == 1, "a commit was lost");
    verify_database(path);
  });
}

TEST_F(SmallDisk, CopyThatIsFirstOpenedOnAFullBtrfsWorksOrSaysSoAndLeavesNothingBehind) {
  on_btrfs([&] {
    const std::string original = directory / "original";
    set_counter(Database::open(original, things::schema()), "n", 1);
    std::filesystem::copy(original, path, std::filesystem::copy_options::recursive);
    fill_btrfs();
    try {
      require(Database::open(path, {.read_only = true}).revision() == 1, "a commit was lost");
    } catch (const Error& error) {
      require(error.code() == ErrorCode::no_space, error.what());
    }
    for (const std::filesystem::path& file : std::filesystem::directory_iterator(path))
      require(file.extension() != ".unfinished", "a file was left");
  });
}

TEST_F(SmallDisk, StoreIntoASharedFileThatAFullBtrfsRefusesSaysThatTheDiskIsFull) {
  for (const std::string name : {"control", "tables.mdb-lock"}) {
    SCOPED_TRACE(name);
    const TempDirectory roomy;
    const std::string errors = roomy / "errors";
    on_btrfs([&] {
      Child program([&] {
        ::dup2(::open(errors.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600), STDERR_FILENO);
        const Database db = open();
        const auto lmdb = detail::LmdbEnvironment::share(detail::Location(path, {}),
                                                         path + "/tables.mdb", {}, false);
        require(run({"btrfs", "subvolume", "snapshot", directory.path(), directory / "snapshot"})
                        .exit_code == 0,
                "no snapshot was made");
        fill_btrfs();
        if (name == "control") {
          ++detail::Handle::engine_of(db).control().removals;
        } else {
          MDB_txn* txn = nullptr;
          mdb_txn_begin(lmdb->handle(), nullptr, 0, &txn);
        }
        ::_exit(0);
      });
      require(program.wait() == 1, "it did not exit as for a full disk");
    });
    if (IsSkipped()) return;
    const std::string said = read_file(errors);
    EXPECT_NE(said.find(name + ": the disk is full"), std::string::npos) << said;
    EXPECT_NE(said.find("Free some space"), std::string::npos);
  }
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

TEST_F(SmallDisk, DatabaseInALowerLayerIsSharedByAReaderThatCameFirstAndAWriter) {
  on_disk_of(16, [&] {
    for (const char* name : {"lower", "upper", "work", "merged"})
      std::filesystem::create_directory(directory / name);
    set_counter(Database::open(directory / "lower/db", things::schema()), "n", 1);
    const std::string layers =
        fmt::format("lowerdir={0}/lower,upperdir={0}/upper,workdir={0}/work", directory.path());
    if (::mount("overlay", (directory / "merged").c_str(), "overlay", 0, layers.c_str()) != 0)
      ::_exit(cannot_mount);
    path = directory / "merged/db";

    const Database reader = Database::open(path, {.read_only = true});
    LogReader log = reader.read_log(0);
    log.next();
    const Database db = open();
    for (std::int64_t value = 2; value < 100; ++value) {
      set_counter(db, "n", value, 2000);
      if (value % 10 == 0) db.fold();
      require(counter(reader.snapshot(), "n") == value, "the reader is behind");
      require(log.next(Wait::none()).has_value(), "the log is behind");
    }
    db.write({}, [&](WriteTxn&) {
      require(throws(ErrorCode::misuse, {}, [&] { open().write({}, [](WriteTxn&) {}); }),
              "two handles took one database for two");
    });
    verify_database(path);
  });
}

}  // namespace
}  // namespace wakedb::testing
