#include <gtest/gtest.h>

#include <filesystem>

#include "db/fixture.h"
#include "os/bytes.h"
#include "store/pages.h"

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

}  // namespace
}  // namespace wakedb::testing
