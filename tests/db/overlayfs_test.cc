#include <wakedb/admin.h>

#include "db/small_disk.h"

namespace wakedb::testing {
namespace {

using Overlayfs = SmallDisk;

TEST_F(Overlayfs, DatabaseInALowerLayerIsSharedByAReaderThatCameFirstAndAWriter) {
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
