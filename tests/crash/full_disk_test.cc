#include <fcntl.h>
#include <gtest/gtest.h>
#include <sys/mount.h>
#include <unistd.h>
#include <wakedb/admin.h>

#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <iostream>

#include "crash/ledger.h"
#include "crash/workload.h"
#include "support/child.h"
#include "support/errors.h"
#include "support/eventually.h"
#include "support/files.h"
#include "support/seed.h"

namespace wakedb::testing {
namespace {

/// Each test runs in a child, on a small file system that only that child sees.
class FullDisk : public ::testing::Test {
 protected:
  void on_small_disk(const std::function<void()>& body) {
    constexpr int no_namespaces = 77;
    Child child([&] {
      if (!enter_own_mount_namespace() ||
          ::mount("none", directory.path().c_str(), "tmpfs", 0, "size=2m") != 0) {
        ::_exit(no_namespaces);
      }
      body();
    });
    if (child.wait() == no_namespaces && std::getenv("CI") == nullptr)
      GTEST_SKIP() << "this machine forbids mount namespaces";
    EXPECT_EQ(child.wait(), 0);
  }

  /// Takes up all of the free space but this many blocks.
  void leave_free(std::uint64_t blocks) const {
    make_room();
    const off_t block_bytes = ::sysconf(_SC_PAGESIZE);
    const int file = ::open(filler.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    off_t bytes = 0;
    for (off_t step = 256 * block_bytes; step >= block_bytes; step /= 2) {
      while (::posix_fallocate(file, bytes, step) == 0) bytes += step;
    }
    require(::ftruncate(file, bytes - static_cast<off_t>(blocks) * block_bytes) == 0,
            "cannot fill the file system");
    ::close(file);
  }
  void make_room() const { std::remove(filler.c_str()); }

  /// Runs the whole workload, on a disk that fills up just before step number `filled_at`. Returns
  /// how many steps were refused.
  int run_filling_up(std::size_t filled_at, std::uint64_t free_blocks) const {
    std::filesystem::remove_all(path);
    Workload workload(path, ledger_options());
    int refused = 0;
    std::size_t number = 0;
    for (const Step step : every_step()) {
      if (number++ == filled_at) leave_free(free_blocks);
      const auto error = workload.attempt(step);
      if (!error) continue;
      require(error->code() == ErrorCode::no_space, error->what());
      ++refused;
    }
    if (workload.promises().created) {
      check_ledger(Database::open(path, {.read_only = true}));
      verify_database(path);
      require(!workload.attempt(Step::trim), "a trim needed space");
    }
    make_room();
    for (const Step step : {Step::commit_async, Step::migrate, Step::fold, Step::close}) {
      workload.take(step);
    }
    workload.open();
    verify_database(path);
    return refused;
  }

  TempDirectory directory;
  std::string path = directory / "db";
  std::string filler = directory / "filler";
};

TEST_F(FullDisk, EveryAmountOfSpaceFromNoneToEnoughGivesTypedErrorsAndLosesNothing) {
  on_small_disk([&] {
    std::uint64_t blocks = 0;
    while (run_filling_up(0, blocks) > 0) ++blocks;
    require(blocks > 20, "the disk was hardly ever full");
    std::cout << blocks << " fill levels" << '\n' << std::flush;
  });
}

TEST_F(FullDisk, DiskThatFillsUpBeforeAnyStepGivesTypedErrorsAndLosesNothing) {
  const std::uint64_t first = seed();
  on_small_disk([&] {
    const auto stride = static_cast<std::uint64_t>(rounds(13, 1));
    int runs = 0;
    int refused = 0;
    for (std::size_t step = 1; step < every_step().size(); ++step) {
      for (std::uint64_t blocks = (first + step) % stride; blocks < 40; blocks += stride) {
        refused += run_filling_up(step, blocks);
        ++runs;
      }
    }
    require(refused > 0, "the disk was never full");
    std::cout << runs << " runs, " << refused << " steps refused" << '\n' << std::flush;
  });
}

// LMDB's lock file is mapped, and a store into a hole in it would be a crash.

TEST_F(FullDisk, EverySnapshotThatIsAllowedCanBeOpened) {
  on_small_disk([&] {
    const Database db = Database::open(path, ledger_schema());
    leave_free(0);
    std::vector<Snapshot> snapshots;
    while (snapshots.size() < Options().max_snapshots - 8) snapshots.push_back(db.snapshot());
  });
}

TEST_F(FullDisk, AskingForMoreSnapshotsThanThereIsRoomForStillOpens) {
  on_small_disk([&] {
    Database::open(path, ledger_schema(), {.max_snapshots = 8}).write({}, write_next_entry);
    leave_free(0);
    const Database db = Database::open(path);
    require(db.trim(1).floor == 1, "the trim failed");
    std::vector<Snapshot> snapshots;
    const auto take_all = [&] {
      while (true) snapshots.push_back(db.snapshot());
    };
    // The work that a trim leaves to the background holds a slot for a moment.
    require(eventually([&] {
              return throws(ErrorCode::limit_exceeded, {"max_snapshots"}, take_all) &&
                     snapshots.size() >= 8;
            }),
            "the slots that it had are not there");
  });
}

TEST_F(FullDisk, CopyWithoutItsLockAndControlFilesOpensOrIsRefused) {
  on_small_disk([&] {
    Database::open(path, ledger_schema()).write({}, write_next_entry);
    for (const bool read_only : {true, false}) {
      for (std::uint64_t blocks = 0;; ++blocks) {
        for (const char* name : {"/control", "/tables.mdb-lock"})
          std::remove((path + name).c_str());
        leave_free(blocks);
        try {
          require(Database::open(path, {.read_only = read_only}).revision() == 1, "it was lost");
          break;
        } catch (const Error& error) {
          require(error.code() == ErrorCode::no_space, error.what());
        }
      }
    }
  });
}

}  // namespace
}  // namespace wakedb::testing
