#include <gtest/gtest.h>
#include <wakedb/consumer.h>

#include <filesystem>

#include "site.wakedb.h"
#include "support/files.h"
#include "support/process.h"

namespace wakedb::testing {
namespace {

TEST(Mirror, KeepsADirectoryInLineWithItsTable) {
  const TempDirectory directory;
  const TempDirectory out;
  const auto db = Database::open(directory / "db", site::schema());
  const auto mirrored = [&](const Database::TxnFunction& change) {
    return wait_for_consumer(db, "mirror", db.write({}, change).revision, Process::patience);
  };
  write_file(out / "orphan.page", "");
  write_file(out / "notes.txt", "mine");
  const Process mirror({WAKEDB_PROGRAMS "/wakedb-mirror", directory / "db", out.path()});

  ASSERT_TRUE(mirrored([](WriteTxn& txn) { txn.put(site::pages, {"home", "hello"}); }));
  EXPECT_EQ(read_file(out / "home.page"), "hello");
  EXPECT_FALSE(std::filesystem::exists(out / "orphan.page"));
  EXPECT_EQ(read_file(out / "notes.txt"), "mine");

  db.write({}, [](WriteTxn& txn) { txn.put(site::pages, {"a/b", "nested"}); });
  const auto refused = [&](const Snapshot&) {
    return !consumer_status(db, "mirror")->failures.empty();
  };
  ASSERT_TRUE(db.wait_until(refused, Process::patience));
  EXPECT_TRUE(consumer_status(db, "mirror")->failures[0].terminal());

  ASSERT_TRUE(mirrored([](WriteTxn& txn) {
    for (const char* name : {"home", "a/b"}) txn.erase(site::pages, name);
  }));
  EXPECT_FALSE(std::filesystem::exists(out / "home.page"));
}

}  // namespace
}  // namespace wakedb::testing
