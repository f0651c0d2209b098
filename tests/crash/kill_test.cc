#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <filesystem>
#include <random>
#include <thread>

#include "crash/ledger.h"
#include "db/fixture.h"
#include "support/child.h"
#include "support/seed.h"

namespace wakedb::testing {
namespace {

using namespace std::chrono_literals;

template <typename Condition>
bool eventually(const Condition& condition) {
  const Deadline deadline(Clock::system(), 60s);
  while (!condition() && !deadline.over()) std::this_thread::sleep_for(100us);
  return condition();
}

/// The positions that writers were told are durable.
struct Acknowledged {
  void add(Revision revision, std::uint64_t writer) {
    require(revision < by_revision.size(), "the run is too long");
    require(by_revision[revision].exchange(writer) == 0, "a revision was acknowledged twice");
    ++count;
  }

  std::array<std::atomic<std::uint64_t>, 1 << 20> by_revision;
  std::atomic<int> count;
};

TEST(Kills, WritersKilledAtRandomLoseNoAcknowledgedCommit) {
  std::mt19937_64 random(seed());
  const TempDirectory directory;
  const auto acknowledged = make_shared_with_children<Acknowledged>();
  std::uint64_t started = 0;
  const auto start_writer = [&] {
    return std::make_unique<Child>([&, writer = ++started] {
      const Database db = Database::open(directory.path(), things::schema(), small_limits);
      const std::string actor = std::to_string(writer);
      while (true) {
        if (writer % 2 == 0) db.write_async({.actor = actor}, write_next_entry);
        acknowledged->add(db.write({.actor = actor}, write_next_entry).revision, writer);
        check_ledger(db.snapshot());
      }
    });
  };

  std::array<std::unique_ptr<Child>, 3> writers;
  for (int round = rounds(150, 2000); round > 0; --round) {
    for (auto& writer : writers) {
      if (!writer) writer = start_writer();
    }
    const int before = acknowledged->count;
    if (round % 4 == 0) {
      ASSERT_TRUE(eventually([&] { return acknowledged->count > before; }))
          << "the survivors are stuck";
    }
    std::this_thread::sleep_for(std::chrono::microseconds(random() % 8000));
    // Sometimes all at once, so that the next to start must recover.
    const std::size_t victim = random() % (writers.size() + 1);
    for (std::size_t i = 0; i < writers.size(); ++i) {
      if (victim != i && victim != writers.size()) continue;
      ASSERT_EQ(std::exchange(writers[i], nullptr)->kill(), 128 + SIGKILL);
    }
  }
  writers = {};

  const Database db = Database::open(directory.path());
  check_ledger(db);
  int found = 0;
  for (LogReader log = db.read_log(0); const auto transaction = log.next(Wait::none());) {
    const std::uint64_t writer = acknowledged->by_revision.at(transaction->revision());
    if (writer == 0) continue;
    EXPECT_EQ(transaction->actor(), std::to_string(writer));
    ++found;
  }
  const auto& all = acknowledged->by_revision;
  EXPECT_EQ(found,
            std::count_if(all.begin(), all.end(), [](const auto& writer) { return writer != 0; }));
}

TEST(Kills, MoreKilledReadersThanSlotsNeitherBlockNewOnesNorGrowTheFile) {
  const TempDirectory directory;
  const Options few_slots = {.max_snapshots = 8};
  const Database db = Database::open(directory.path(), things::schema(), few_slots);
  std::uint64_t settled_bytes = 0;
  for (int round = 0; round < 30; ++round) {
    Child reader([&] {
      const Snapshot snapshot = Database::open(directory.path(), few_slots).snapshot();
      ::raise(SIGKILL);
    });
    ASSERT_EQ(reader.wait(), 128 + SIGKILL);
    set_counter(db, "churn", round, 20000);
    db.fold();
    if (round == 9) settled_bytes = std::filesystem::file_size(directory / "tables.mdb");
  }
  EXPECT_LT(std::filesystem::file_size(directory / "tables.mdb"), settled_bytes + 40000);
}

TEST(Kills, PausedWriterIsWaitedForAndNeverRobbed) {
  const TempDirectory directory;
  const auto inside = make_shared_with_children<std::atomic<bool>>();
  Child paused([&] {
    Database::open(directory.path(), things::schema()).write({}, [&](WriteTxn& txn) {
      write_next_entry(txn);
      *inside = true;
      ::pause();
    });
  });
  ASSERT_TRUE(eventually([&] { return inside->load(); }));

  const Database db = Database::open(directory.path(), {.lock_timeout = 200ms});
  EXPECT_EQ(db.revision(), 0U);
  EXPECT_TRUE(
      throws(ErrorCode::timed_out, {"another writer"}, [&] { db.write({}, write_next_entry); }));
  paused.kill();
  EXPECT_EQ(db.write({}, write_next_entry).revision, 1U);
}

TEST(Kills, CommitWhoseWriterDiedBeforeSyncingIsNotLeftHidden) {
  const TempDirectory directory;
  Database::create(directory.path(), things::schema());
  LogReader log = Database::open(directory.path(), {.read_only = true}).read_log(0);
  Child writer([&] {
    const Database db = Database::open(directory.path());
    for (int i = 0; i < 10; ++i) db.write_async({}, write_next_entry);
    ::raise(SIGKILL);
  });
  ASSERT_EQ(writer.wait(), 128 + SIGKILL);
  for (int i = 0; i < 10; ++i) ASSERT_TRUE(log.next(60s));
}

}  // namespace
}  // namespace wakedb::testing
