// What goes on beside a pack, in one exact order of events.

#include <gtest/gtest.h>
#include <wakedb/admin.h>

#include <atomic>

#include "copy/erasure.h"
#include "crash/ledger.h"
#include "crash/people.h"
#include "crash/skipping_clock.h"
#include "handle.h"
#include "history/expiry.h"
#include "history/packer.h"
#include "history/trim.h"
#include "os/platform.h"
#include "support/errors.h"
#include "support/eventually.h"
#include "support/files.h"
#include "support/hooked_files.h"

namespace wakedb::testing {
namespace {

using namespace std::chrono_literals;

class PackRace : public ::testing::Test {
 protected:
  enum class Cut { never, before_replacing, after_replacing };

  /// It packs only when it is asked to.
  Database create() {
    files.on_replace = [this](const HookedFiles::Call& call) {
      const Cut wanted = call.path.ends_with(".log") ? cut.exchange(Cut::never) : Cut::never;
      if (wanted != Cut::before_replacing) call.proceed();
      if (wanted != Cut::never) throw Error(ErrorCode::io, "cut short");
    };
    return Database::create(path, ledger_schema(0, true),
                            {.durability = Durability::buffered,
                             .segment_bytes = 16 << 10,
                             .clock = detail::platform_with(files, &clock)});
  }

  void write(int count, const Database::TxnFunction& function) const {
    for (int i = 0; i < count; ++i) db.write({}, function);
  }

  /// Does that once, when the work has begun.
  static AdminOptions meanwhile(const std::function<void()>& action) {
    return {.progress = [action, done = false](double) mutable {
      if (!std::exchange(done, true)) action();
    }};
  }

  TempDirectory directory;
  std::string path = directory / "db";
  SkippingClock clock;
  HookedFiles files;
  std::atomic<Cut> cut = Cut::never;
  Database db = create();
};

TEST_F(PackRace, ReaderStaysInAPackWhileTheFilesThatItReplacedAreStillThere) {
  for (int i = 0; i < 20; ++i) {
    write(2, write_next_entry);
    write(20, write_next_pulse);
  }
  clock.skip(2h);
  cut = Cut::after_replacing;
  ASSERT_TRUE(throws(ErrorCode::io, {"cut short"}, [&] { pack(db); }));

  LogReader log = db.read_log(0);
  while (const auto transaction = log.next(Wait::none())) {
    check_entry(*transaction);
    // It has to find its file again.
    detail::Handle::engine_of(db).releaser().announce_removal();
  }
  EXPECT_EQ(log.position(), db.snapshot().position());
  verify_database(path);
}

TEST_F(PackRace, BackgroundPacksOnlyOnceTheFilesOfATrimAreGone) {
  write(120, write_next_entry);
  db.fold();
  db.close();
  db = Database::open(path, {.segment_bytes = 16 << 10, .max_unpacked_bytes = 16 << 10});
  detail::Engine& engine = detail::Handle::engine_of(db);
  detail::raise_floor(engine, 60, {});
  detail::pack_what_is_due(engine);
  check_ledger(db);
  EXPECT_TRUE(eventually([&] { return db.stats().packs > 0; }));
}

TEST_F(PackRace, NoteThatIsErasedAndPackedDuringACompactionStaysErased) {
  db.write({}, [](WriteTxn& txn) { txn.set_note("keeper", "key", "value"); });
  compact(path, meanwhile([&] {
            db.write({}, [](WriteTxn& txn) { txn.erase_note("keeper", "key"); });
            for (int i = 0; i < 2; ++i) {
              write(1, write_next_entry);
              pack(db);
            }
          }));
  const Snapshot now = db.snapshot();
  EXPECT_EQ(now.note("keeper", "key"), std::nullopt);
  verify_database(path);
}

TEST_F(PackRace, RebuildKeepsARowWhoseLastChangeExpiredBeforeItWasFolded) {
  write(1, write_next_pulse);
  db.fold();
  write(2, write_next_pulse);
  clock.skip(2h);
  detail::expire_short_histories(detail::Handle::engine_of(db));
  ASSERT_EQ(db.snapshot().floor("pulses"), 3U);
  EXPECT_EQ(rebuild(path), 3U);
  check_ledger(db);
  verify_database(path);
}

TEST_F(PackRace, RebuildDuringAnErasureBringsBackNoRowFromBelowTheFloor) {
  write(3, write_next_move);
  write(1, write_next_entry);
  pack(db);
  db.trim(4);
  write(1, write_next_move);
  db.close();
  // With so low a limit, the pack that is there is too large to be joined with the next.
  db = Database::open(path, {.segment_bytes = 16 << 10, .max_unpacked_bytes = 1024});
  detail::Engine& engine = detail::Handle::engine_of(db);
  const auto deleted = db.history("people", {"whom-2."}).at(0);
  {
    detail::Engine::Writer writer(engine);
    const auto ordinal = static_cast<std::uint32_t>(deleted.ordinal);
    detail::log_erasure(engine, writer, {{{{5, ordinal}, false}}}, {});
    writer.start_segment();
  }
  write(1, write_next_entry);
  db.fold();
  ASSERT_TRUE(eventually([&] {
    detail::pack_what_is_due(engine);
    return db.history("people", {"whom-2."}).empty() && db.stats().packs > 1;
  }));
  rebuild(path);
  const Snapshot now = db.snapshot();
  EXPECT_FALSE(now.get("people", {"whom-2."}));
}

TEST_F(PackRace, BackupThatAnErasureOvertakesHoldsNothingOfIt) {
  write(4, write_next_move);
  cut = Cut::before_replacing;
  ASSERT_TRUE(throws(ErrorCode::io, {"cut short"}, [&] { forget_people(db, 0, 2); }));
  EXPECT_EQ(db.stats().unfinished_erasure, 5U);
  EXPECT_THROW(check_no_trace(path, 2, 0), std::logic_error);

  backup(path, directory / "backup", meanwhile([&] { pack(db); }));
  check_no_trace(path, 2, 0);
  check_no_trace(directory / "backup", 2, 0);
  verify_database(directory / "backup");
}

}  // namespace
}  // namespace wakedb::testing
