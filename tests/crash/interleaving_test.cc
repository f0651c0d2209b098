// Faults that need one exact order of events, which the random suites would seldom hit.

#include <atomic>
#include <csignal>
#include <fstream>

#include "db/fixture.h"
#include "os/lock_file.h"
#include "os/platform.h"
#include "support/child.h"
#include "support/hooked_files.h"

namespace wakedb::testing {
namespace {

using namespace std::chrono_literals;
using Call = HookedFiles::Call;

class Interleaving : public DatabaseTest {
 protected:
  ~Interleaving() override { db.close(); }

  Database open_hooked() { return Database::open(path, {.clock = detail::platform_with(files)}); }

  void zero_in_log(std::uint64_t offset, std::uint64_t bytes) {
    std::fstream log(path + "/log/0000000000000000.log", std::ios::in | std::ios::out);
    log.seekp(static_cast<std::streamoff>(offset)) << std::string(bytes, '\0');
  }

  /// Has a child die just after it has written a whole frame.
  void leave_unannounced_frame() {
    Child writer([&] {
      files.on_write = [](const Call& call) {
        call.proceed();
        ::raise(SIGKILL);
      };
      set_counter(open_hooked(), "orphan", 1);
    });
    ASSERT_EQ(writer.wait(), 128 + SIGKILL);
  }

  HookedFiles files;
};

void fail(const Call&) { throw Error(ErrorCode::io, "injected"); }

TEST_F(Interleaving, AppendThatWasUnderWayDuringAFailedSyncIsRewrittenToo) {
  HookedFiles failing;
  failing.on_sync = fail;
  const Database other = Database::open(path, {.clock = detail::platform_with(failing)});
  const auto sync_fails_and_is_made_good = [&] {
    EXPECT_TRUE(throws(ErrorCode::outcome_unknown, {}, [&] { other.sync(); }));
    db.sync();
  };

  std::atomic<bool> syncs_fail = true;
  std::vector<std::uint64_t> large_writes;
  files.on_sync = [&](const Call& call) { syncs_fail ? fail(call) : call.proceed(); };
  files.on_write = [&](const Call& call) {
    call.proceed();
    if (call.bytes < 5000) return;
    large_writes.push_back(call.offset);
    if (large_writes.size() == 1) sync_fails_and_is_made_good();
  };
  const Database writer = open_hooked();
  EXPECT_TRUE(throws(ErrorCode::outcome_unknown, {}, [&] { set_counter(writer, "a", 1); }));
  syncs_fail = false;
  set_counter(writer, "b", 1, 5000);
  ASSERT_EQ(large_writes.size(), 2U);
  EXPECT_EQ(large_writes[0], large_writes[1]);
}

TEST_F(Interleaving, WipeThatWasNeverSyncedIsDoneAgain) {
  db.close();
  Child tears_its_frame([&] {
    files.on_write = [&](const Call& call) {
      call.proceed();
      zero_in_log(call.offset, 8);
      ::raise(SIGKILL);
    };
    set_counter(open_hooked(), "torn", 1, 5000);
  });
  ASSERT_EQ(tears_its_frame.wait(), 128 + SIGKILL);
  bool wiped = false;
  files.on_write = [&](const Call& call) {
    call.proceed();
    wiped = wiped || call.bytes >= 5000;
  };
  files.on_sync = [&](const Call& call) { wiped ? fail(call) : call.proceed(); };
  EXPECT_TRUE(throws(ErrorCode::io, {"injected"}, [&] { open_hooked(); }));

  wiped = false;
  files.on_sync = [](const Call& call) { call.proceed(); };
  set_counter(open_hooked(), "next", 1);
  EXPECT_TRUE(wiped);
}

TEST_F(Interleaving, TailThatTheKernelDroppedIsReportedUntilEveryHandleIsClosed) {
  set_counter(db, "kept", 1);
  files.on_write = [&](const Call& call) {
    call.proceed();
    zero_in_log(call.offset, call.bytes);
  };
  files.on_sync = fail;
  const Database writer = open_hooked();
  const PendingCommit lost =
      writer.write_async({}, [](WriteTxn& txn) { txn.put(things::counters, {.name = "lost"}); });
  for (int i = 0; i < 2; ++i)
    EXPECT_TRUE(throws(ErrorCode::outcome_unknown, {}, [&] { lost.wait(); }));
  EXPECT_TRUE(throws(ErrorCode::io, {"open it again"}, [&] { set_counter(db, "a", 1); }));

  EXPECT_TRUE(throws(ErrorCode::outcome_unknown, {}, [&] { writer.close(); }));
  EXPECT_TRUE(throws(ErrorCode::outcome_unknown, {}, [&] { db.close(); }));
  db = Database::open(path);
  EXPECT_EQ(set_counter(db, "next", 1, 1000).revision, 2U);
  EXPECT_FALSE(lost.ready());
}

TEST_F(Interleaving, CommitThatAWriteProtectedReaderSawIsKept) {
  reopen({.read_only = true});
  leave_unannounced_frame();
  Child reader([&] {
    files.may_write_anything = false;
    require(Database::open(path, {.read_only = true, .clock = detail::platform_with(files)})
                    .revision() == 1,
            "it is hidden");
  });
  EXPECT_EQ(reader.wait(), 0);
  EXPECT_EQ(set_counter(Database::open(path), "next", 1).revision, 2U);
  EXPECT_EQ(counter(db.snapshot(), "orphan"), 1);
}

TEST_F(Interleaving, PausedFoldHoldsUpNeitherACloseNorATimeout) {
  detail::LockFile paused_folder(path + "/identity", true);
  ASSERT_TRUE(paused_folder.try_exclusive(detail::Lock::folder));
  reopen({.lock_timeout = 50ms, .max_unfolded_bytes = 64 << 10});
  set_counter(db, "a", 1, 300000);
  EXPECT_TRUE(
      throws(ErrorCode::timed_out, {"another update of the tables' file"}, [&] { db.fold(); }));
  EXPECT_TRUE(
      throws(ErrorCode::timed_out, {"catch up with the log"}, [&] { set_counter(db, "a", 2); }));
  reopen();
  EXPECT_EQ(db.stats().folded_revision, 0U);
}

}  // namespace
}  // namespace wakedb::testing
