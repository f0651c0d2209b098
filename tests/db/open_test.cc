#include <unistd.h>

#include <array>
#include <filesystem>
#include <map>
#include <thread>

#include "db/fixture.h"
#include "os/platform.h"
#include "support/child.h"
#include "support/eventually.h"
#include "support/hooked_files.h"

namespace wakedb::testing {
namespace {

namespace fs = std::filesystem;
using Opening = DatabaseTest;

std::map<std::string, std::string> log_and_tables(const std::string& path) {
  std::map<std::string, std::string> files = {{"tables", read_file(path + "/tables.mdb")}};
  for (const auto& entry : fs::directory_iterator(path + "/log")) {
    files[entry.path()] = read_file(entry.path());
  }
  return files;
}

TEST_F(Opening, WhatIsNoDatabaseIsRefusedAndLeftAlone) {
  fs::create_directory(directory / "photos");
  write_file(directory / "photos/cat.jpg", "meow");
  for (const std::string& other : {directory / "photos", directory / "photos/cat.jpg"}) {
    EXPECT_TRUE(throws(ErrorCode::not_a_database, {other}, [&] { Database::open(other); }));
    EXPECT_TRUE(throws(ErrorCode::not_a_database, {other},
                       [&] { Database::open(other, things::schema()); }));
    EXPECT_TRUE(throws(ErrorCode::already_exists, {other},
                       [&] { Database::create(other, things::schema()); }));
  }
  EXPECT_EQ(std::distance(fs::directory_iterator(directory / "photos"), {}), 1);
  EXPECT_TRUE(throws(ErrorCode::not_a_database, {"does not exist"},
                     [&] { Database::open(directory / "missing"); }));
  EXPECT_TRUE(throws(ErrorCode::not_a_database, {"does not exist"}, [&] {
    Database::open(directory / "missing", things::schema(), {.create = false});
  }));
  EXPECT_FALSE(fs::exists(directory / "missing"));
  EXPECT_TRUE(
      throws(ErrorCode::already_exists, {}, [&] { Database::create(path, things::schema()); }));
}

TEST_F(Opening, UnfinishedDatabaseIsNotClearedAwayOnceItHoldsOtherFiles) {
  fs::create_directories(directory / "reused/log");
  write_file(directory / "reused/identity.unfinished", "");
  write_file(directory / "reused/log/app.log", "mine");
  EXPECT_TRUE(throws(ErrorCode::not_a_database, {},
                     [&] { Database::open(directory / "reused", things::schema()); }));
  EXPECT_EQ(read_file(directory / "reused/log/app.log"), "mine");
}

TEST_F(Opening, ThoseWhoRaceToCreateShareOneDatabase) {
  const std::string fresh = directory / "fresh";
  {
    std::vector<std::jthread> threads(6);
    for (std::size_t i = 0; i < threads.size(); ++i) {
      threads[i] = std::jthread(
          [&, i] { set_counter(Database::open(fresh, things::schema()), std::to_string(i), 1); });
    }
  }
  EXPECT_EQ(Database::open(fresh).revision(), 6U);
  EXPECT_FALSE(fs::exists(fresh + "/identity.unfinished"));
}

TEST_F(Opening, SchemaThatWouldMisreadTheRowsIsRefused) {
  const Schema other = Schema::parse(R"(include "wakedb.fbs";
      table Counter (stored: "counters", primary_key: "name") { name: string; value: string; })");
  EXPECT_TRUE(throws(ErrorCode::schema_mismatch, {path}, [&] { Database::open(path, other); }));
  const Snapshot snapshot = db.snapshot();
  EXPECT_TRUE(throws(ErrorCode::schema_mismatch, {"value"},
                     [&] { snapshot.get(other.table("counters"), {"a"}); }));
}

TEST_F(Opening, AnotherProgramsDatabaseIsToldByItsTables) {
  const Schema other =
      Schema::parse(R"(table Song (stored: "songs", primary_key: "id") { id: int; })");
  const auto refuses = [](const std::function<void()>& use) {
    return throws(ErrorCode::schema_mismatch, {"another program's", R"("counters", "tasks")"}, use);
  };
  const Snapshot snapshot = db.snapshot();
  EXPECT_TRUE(refuses([&] { Database::open(path, other); }));
  EXPECT_TRUE(refuses([&] { Database::open(path, other, {.migrate = true}); }));
  EXPECT_TRUE(refuses([&] { db.migrate(other); }));
  EXPECT_TRUE(refuses([&] { snapshot.get(other.table("songs"), {1}); }));
}

TEST_F(Opening, NewDatabaseIsSmallAndPrivate) {
  std::uintmax_t bytes = 0;
  for (const auto& entry : fs::recursive_directory_iterator(path)) {
    EXPECT_EQ(entry.status().permissions() & (fs::perms::group_all | fs::perms::others_all),
              fs::perms::none)
        << entry.path();
    bytes += entry.is_regular_file() ? entry.file_size() : 0;
  }
  EXPECT_LT(bytes, 256U << 10U);
}

/// Leaves a pattern in the part of the stack that the caller's next call will use.
[[gnu::noinline]] void soil_the_stack() {
  std::array<volatile char, 256 << 10> bytes;
  for (volatile char& byte : bytes) byte = 'S';
}

TEST_F(Opening, NothingFromTheStackReachesTheControlFile) {
  db.close();
  soil_the_stack();
  Database::open(path).close();
  const std::string control = read_file(path + "/control");
  // These are the gaps between its members.
  for (const auto& [start, bytes] : {std::pair(40U, 24U), {124U, 4U}, {172U, 4U}, {252U, 4U}}) {
    EXPECT_EQ(control.substr(start, bytes), std::string(bytes, '\0')) << "at " << start;
  }
}

TEST_F(Opening, WritersMustAgreeOnDurability) {
  const Options buffered = {.durability = Durability::buffered};
  EXPECT_TRUE(throws(ErrorCode::busy, {"synced"}, [&] { Database::open(path, buffered); }));
  const Database reader = Database::open(path, {.read_only = true});
  reopen(buffered);
  set_counter(db, "a", 1);
  EXPECT_EQ(counter(reader.snapshot(), "a"), 1);
}

TEST_F(Opening, ReadOnlyHandleChangesNeitherLogNorTables) {
  set_counter(db, "a", 1, 300000);
  set_counter(db, "b", 2);
  db.close();
  const auto before = log_and_tables(path);
  reopen({.read_only = true});
  EXPECT_EQ(counter(db.snapshot(), "b"), 2);
  EXPECT_TRUE(throws(ErrorCode::read_only, {}, [&] { set_counter(db, "c", 3); }));
  EXPECT_TRUE(throws(ErrorCode::read_only, {}, [&] { db.fold(); }));
  db.close();
  EXPECT_TRUE(log_and_tables(path) == before);
}

TEST_F(Opening, WriteProtectedCopyIsReadableOnceNoWriterIsLive) {
  const std::string open_to_all = directory / "public";
  const Database writer = Database::create(open_to_all, things::schema(), {.permissions = 0644});
  set_counter(writer, "a", 1);
  fs::permissions(directory.path(), fs::perms::group_exec | fs::perms::others_exec,
                  fs::perm_options::add);
  fs::permissions(open_to_all + "/identity", fs::perms::owner_write, fs::perm_options::remove);
  const auto as_nobody = [&](const std::function<void()>& body) {
    return Child([&] {
             require(::geteuid() != 0 || ::setuid(65534) == 0, "cannot give up root");
             body();
           })
        .wait();
  };
  const auto read = [&] {
    return counter(Database::open(open_to_all, {.read_only = true}).snapshot(), "a");
  };

  EXPECT_EQ(
      as_nobody([&] { require(throws(ErrorCode::busy, {"write access"}, read), "it opened"); }), 0);
  writer.close();
  EXPECT_EQ(as_nobody([&] { require(read() == 1, "the row is missing"); }), 0);
  EXPECT_EQ(as_nobody([&] {
              require(throws(ErrorCode::read_only, {}, [&] { Database::open(open_to_all); }),
                      "it opened");
            }),
            0);
}

TEST_F(Opening, WriteProtectedSnapshotKeepsWritersOutAsLongAsItLives) {
  HookedFiles write_protected;
  write_protected.may_write_anything = false;
  set_counter(db, "a", 1);
  db.close();
  std::optional snapshot =
      Database::open(path, {.read_only = true, .clock = detail::platform_with(write_protected)})
          .snapshot();
  EXPECT_EQ(Child([&] {
              require(throws(ErrorCode::busy, {}, [&] { Database::open(path); }), "it opened");
            }).wait(),
            0);
  snapshot.reset();
  EXPECT_EQ(set_counter(Database::open(path), "a", 2).revision, 2U);
}

TEST_F(Opening, PrintingToClosedStandardStreamsHarmsNoFile) {
  db.close();
  Child child([&] {
    for (const int stream : {0, 1, 2}) ::close(stream);
    const Database own = Database::open(path);
    set_counter(own, "a", 1);
    for (const int stream : {0, 1, 2}) require(::write(stream, "oops", 4) < 0, "a file took it");
  });
  EXPECT_EQ(child.wait(), 0);
}

TEST_F(Opening, NestedWriteIsRefusedThroughAnyHandle) {
  const Database second = Database::open(path);
  const Database unrelated = Database::open(directory / "unrelated", things::schema());
  db.write({}, [&](WriteTxn&) {
    EXPECT_TRUE(
        throws(ErrorCode::misuse, {"already in a write"}, [&] { set_counter(db, "a", 1); }));
    EXPECT_TRUE(
        throws(ErrorCode::misuse, {"already in a write"}, [&] { set_counter(second, "a", 1); }));
    EXPECT_TRUE(throws(ErrorCode::misuse, {}, [&] { db.close(); }));
    EXPECT_EQ(set_counter(unrelated, "a", 1).revision, 1U);
  });
  EXPECT_EQ(set_counter(second, "a", 1).revision, 1U);
}

TEST_F(Opening, UseAfterCloseIsRefused) {
  db.close();
  db.close();
  EXPECT_TRUE(throws(ErrorCode::misuse, {"closed"}, [&] { db.snapshot(); }));
  EXPECT_TRUE(throws(ErrorCode::misuse, {"closed"}, [&] { set_counter(db, "a", 1); }));
}

TEST_F(Opening, ForkedChildMustOpenItsOwnHandle) {
  set_counter(db, "a", 1);
  std::optional<Snapshot> snapshot = db.snapshot();
  Child child([&] {
    require(throws(ErrorCode::misuse, {"fork"}, [&] { set_counter(db, "a", 2); }), "it wrote");
    require(throws(ErrorCode::misuse, {"fork"}, [&] { counter(*snapshot, "a"); }), "it read");
    snapshot.reset();
    db = Database::open(path);
    set_counter(db, "a", 3);
  });
  EXPECT_EQ(child.wait(), 0);
  EXPECT_TRUE(eventually([&] { return db.stats().open_snapshots == 1; }));
  EXPECT_EQ(counter(*snapshot, "a"), 1);
  EXPECT_EQ(counter(db.snapshot(), "a"), 3);
}

}  // namespace
}  // namespace wakedb::testing
