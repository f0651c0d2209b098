#include <algorithm>
#include <atomic>
#include <mutex>

#include "db/fixture.h"
#include "handle.h"
#include "os/platform.h"
#include "support/capture.h"
#include "support/eventually.h"
#include "support/hooked_files.h"
#include "support/manual_clock.h"

namespace wakedb::testing {
namespace {

using namespace std::chrono_literals;

/// A base of its own, so that these outlive the database.
struct FailingDisk {
  ManualClock clock;
  HookedFiles files;
  std::atomic<bool> syncs_fail = false;
  std::mutex mutex;
  std::vector<BackgroundError> heard;
};

class BackgroundErrors : protected FailingDisk, public DatabaseTest {
 protected:
  BackgroundErrors() {
    files.on_sync = [this](const HookedFiles::Call& call) {
      if (syncs_fail) throw Error(ErrorCode::io, "the disk is gone");
      call.proceed();
    };
  }

  Options listening(Options options = {}) {
    options.clock = detail::platform_with(files, options.clock);
    options.on_error = [this](const BackgroundError& error) {
      const std::lock_guard lock(mutex);
      heard.push_back(error);
    };
    return options;
  }

  bool has_heard(BackgroundTask task) {
    const std::lock_guard lock(mutex);
    return std::ranges::any_of(heard, [&](const BackgroundError& error) {
      return error.task == task && error.message.find("the disk is gone") != std::string::npos;
    });
  }

  std::uint64_t count_seen_by_another(BackgroundTask task) const {
    const Stats stats = Database::open(path, {.read_only = true}).stats();
    return std::ranges::find(stats.background_errors, task, &Stats::ErrorCount::task)->errors;
  }
};

TEST_F(BackgroundErrors, BufferedCommitsAreRefusedWhileSyncsFail) {
  reopen(listening({.durability = Durability::buffered}));
  EXPECT_EQ(count_seen_by_another(BackgroundTask::sync), 0U);
  syncs_fail = true;
  set_counter(db, "n", 1);
  ASSERT_TRUE(eventually([&] { return has_heard(BackgroundTask::sync); }));
  EXPECT_TRUE(throws(ErrorCode::io, {"nothing was written", "the disk is gone"},
                     [&] { set_counter(db, "n", 2); }));
  EXPECT_EQ(db.revision(), 1U);
  EXPECT_GT(count_seen_by_another(BackgroundTask::sync), 0U);

  syncs_fail = false;
  EXPECT_EQ(set_counter(db, "n", 3).revision, 2U);
}

TEST_F(BackgroundErrors, FailedFoldIsReported) {
  reopen(listening({.max_unfolded_bytes = 16 << 10}));
  syncs_fail = true;
  db.write_async({}, [](WriteTxn& txn) {
    txn.put(things::counters, {.name = "n", .payload = std::vector<std::uint8_t>(10000)});
  });
  EXPECT_TRUE(eventually([&] { return has_heard(BackgroundTask::fold); }));
  EXPECT_GT(count_seen_by_another(BackgroundTask::fold), 0U);
  syncs_fail = false;
}

TEST_F(BackgroundErrors, FailedRetentionIsReported) {
  reopen(listening({.segment_bytes = 16 << 10, .clock = &clock}));
  for (int i = 0; i < 20; ++i) set_counter(db, "n", i, 8000);
  db.set_retention({.max_age = 1h});
  syncs_fail = true;
  clock.advance(2h);
  EXPECT_TRUE(eventually([&] { return has_heard(BackgroundTask::retention); }));
  syncs_fail = false;
}

TEST_F(BackgroundErrors, FailedSyncOfAHandleThatIsOnlyDestroyedIsReported) {
  {
    const Database other = Database::open(path, listening());
    syncs_fail = true;
    EXPECT_TRUE(throws(ErrorCode::outcome_unknown, {}, [&] { set_counter(other, "n", 1); }));
  }
  EXPECT_TRUE(has_heard(BackgroundTask::sync));
}

TEST_F(BackgroundErrors, ByDefaultEachSourcePrintsFiveLinesAMinute) {
  reopen({.clock = &clock});
  const auto printed = [&](std::string_view name, int failures) {
    return captured(stderr, [&] {
      for (int i = 0; i < failures; ++i) {
        detail::Handle::engine_of(db).errors().report(BackgroundTask::consumer, name,
                                                      std::runtime_error("two\nlines \x1b[2J"));
      }
    });
  };
  EXPECT_EQ(printed("a", 1),
            "wakedb: " + path + ": consumer \"a\" failed: two\\nlines \\u001b[2J\n");
  EXPECT_EQ(std::ranges::count(printed("a", 100), '\n'), 4);
  EXPECT_EQ(std::ranges::count(printed("b", 1), '\n'), 1);
  clock.advance(1min);
  EXPECT_EQ(std::ranges::count(printed("a", 100), '\n'), 5);
  EXPECT_EQ(count_seen_by_another(BackgroundTask::consumer), 202U);
}

TEST_F(BackgroundErrors, LongMessageKeepsItsStartAndItsCauseInStats) {
  reopen(listening());
  EXPECT_FALSE(db.stats().last_background_error);
  detail::Handle::engine_of(db).errors().report(
      BackgroundTask::fold, {}, Error(ErrorCode::no_space, std::string(900, 'x') + ": no room"));
  const BackgroundError last = db.stats().last_background_error.value();
  EXPECT_EQ(last.task, BackgroundTask::fold);
  EXPECT_EQ(last.code, ErrorCode::no_space);
  EXPECT_TRUE(last.message.starts_with("updating the tables' file") &&
              last.message.ends_with(": no room"));
}

}  // namespace
}  // namespace wakedb::testing
