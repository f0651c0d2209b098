#include <wakedb/admin.h>

#include "db/small_disk.h"
#include "handle.h"
#include "os/disk_space.h"
#include "store/lmdb_environment.h"
#include "support/process.h"

namespace wakedb::testing {
namespace {

class Btrfs : public SmallDisk {
 protected:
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
};

// btrfs needs free space to change a block, unless its file is marked to be overwritten in place.
TEST_F(Btrfs, FullBtrfsCanBeReadVerifiedAndTrimmed) {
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

TEST_F(Btrfs, CopyOnBtrfsGetsTheMarkOnItsSharedFilesAndCanBeReadWhenFull) {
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

TEST_F(Btrfs, CopyThatIsFirstOpenedOnAFullBtrfsWorksOrSaysSoAndLeavesNothingBehind) {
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

TEST_F(Btrfs, StoreIntoASharedFileThatAFullBtrfsRefusesSaysThatTheDiskIsFull) {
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

}  // namespace
}  // namespace wakedb::testing
