#include <fcntl.h>
#include <gtest/gtest.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <fstream>

#include "db/fixture.h"
#include "store/checkpoint.h"
#include "store/lmdb_lock_file.h"
#include "support/child.h"
#include "support/sanitizers.h"

namespace wakedb::testing {
namespace {

TEST(AddressSpace, TablesLeaveMostOfAnyLimitToTheRest) {
  if (sanitized) GTEST_SKIP() << "a sanitizer cannot run under such a limit";
  const TempDirectory directory;
  const detail::Location location(directory.path(), {});
  const std::string path = directory / "tables.mdb";
  detail::Checkpoint::create(location, path, {});
  // A map that is merely halved until it fits leaves least just above a power of two.
  for (const std::uint64_t mebibytes : {60U, 68U, 132U, 260U, 516U, 1028U, 4100U}) {
    Child child([&] {
      std::uint64_t taken_pages = 0;
      std::ifstream("/proc/self/statm") >> taken_pages;
      const std::uint64_t room = mebibytes << 20U;
      const rlim_t bytes = taken_pages * static_cast<std::uint64_t>(::getpagesize()) + room;
      const rlimit limit{bytes, bytes};
      require(::setrlimit(RLIMIT_AS, &limit) == 0, "cannot set the limit");
      const detail::Checkpoint tables(location, path, {}, nullptr);
      require(::mmap(nullptr, room / 3 * 2, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) !=
                  MAP_FAILED,
              "the tables took too much");
    });
    EXPECT_EQ(child.wait(), 0) << mebibytes << " MiB";
  }
}

// A page that loses its block stands in for one that a copy-on-write file system has written out.
TEST(LockFileOfLmdb, KnowsWhenAStoreWouldFindNoRoom) {
  constexpr int cannot_run = 77;
  const TempDirectory directory;
  Child child([&] {
    if (!enter_own_mount_namespace() ||
        ::mount("none", directory.path().c_str(), "tmpfs", 0, "size=1m") != 0) {
      ::_exit(cannot_run);
    }
    const std::string path = directory / "lock";
    const int page_bytes = ::getpagesize();
    write_file(path, std::string(static_cast<std::size_t>(page_bytes), '\0'));
    const detail::LmdbLockFile locks({directory.path(), {}}, path, 1);

    const int file = ::open(path.c_str(), O_RDWR | O_CLOEXEC);
    require(::fallocate(file, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, page_bytes) == 0,
            "cannot take the block away");
    const std::string filler = directory / "filler";
    std::ofstream(filler) << std::string(std::size_t{2} << 20, 'x');
    require(!locks.make_room(1), "it found room on a full disk");
    std::remove(filler.c_str());
    require(locks.make_room(1), "it found no room on an empty disk");
  });
  if (child.wait() == cannot_run && std::getenv("CI") == nullptr) {
    GTEST_SKIP() << "this machine forbids mount namespaces";
  }
  EXPECT_EQ(child.wait(), 0);
}

}  // namespace
}  // namespace wakedb::testing
