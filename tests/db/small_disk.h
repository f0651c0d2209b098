#pragma once

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mount.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <functional>
#include <random>

#include "db/fixture.h"
#include "support/child.h"
#include "support/seed.h"

namespace wakedb::testing {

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
  std::uint64_t free_bytes() const { return std::filesystem::space(directory.path()).available; }

  TempDirectory directory;
  std::string path = directory / "db";
  std::mt19937_64 random{seed()};
  std::uint64_t rows = 0;
  std::int64_t commits = 0;
};

}  // namespace wakedb::testing
