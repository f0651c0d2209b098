#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <filesystem>
#include <iostream>
#include <random>
#include <thread>

#include "crash/crowd.h"
#include "crash/ledger.h"
#include "crash/workload.h"
#include "db/fixture.h"
#include "support/child.h"
#include "support/eventually.h"
#include "support/seed.h"

namespace wakedb::testing {
namespace {

using namespace std::chrono_literals;

/// Runs the parts of a Crowd in processes, which it kills, pauses and replaces.
class Mayhem {
 public:
  static constexpr std::size_t parts = 9;

  void replace_the_dead() {
    for (std::size_t part = 0; part < parts; ++part) {
      if (!processes_[part]) processes_[part].emplace([&, id = ++started_] { play(part, id); });
    }
  }

  void kill(std::size_t part) {
    if (!processes_[part]) return;
    EXPECT_EQ(processes_[part]->kill(), 128 + SIGKILL) << "part " << part << " ended by itself";
    processes_[part].reset();
    ++kills;
  }

  void kill_all() {
    for (std::size_t part = 0; part < parts; ++part) signal(part, SIGKILL);
    for (std::size_t part = 0; part < parts; ++part) kill(part);
    crowd->check_files(directory.path());
  }

  void signal(std::size_t part, int number) {
    if (processes_[part]) processes_[part]->signal(number);
  }

  /// Whether a writer, a consumer and the subscriber get further, of those that are alive.
  bool carries_on() const {
    const std::uint64_t acknowledged = crowd->acknowledged;
    const std::uint64_t tallied = crowd->tallied;
    const std::uint64_t delivered = crowd->delivered();
    const auto all_moved = [&] {
      return crowd->acknowledged > acknowledged && crowd->tallied > tallied &&
             (!processes_[subscriber] || crowd->delivered() > delivered);
    };
    return eventually(all_moved, 100us);
  }

  const TempDirectory directory;
  const std::shared_ptr<Crowd> crowd = make_shared_with_children<Crowd>();
  int kills = 0;

 private:
  static constexpr std::size_t subscriber = 4;

  void play(std::size_t part, std::uint64_t id) const {
    const std::string& path = directory.path();
    if (part < 2) crowd->write(path, id);
    if (part < subscriber) crowd->consume(path);
    if (part == subscriber) crowd->subscribe(path);
    if (part == subscriber + 3) crowd->replace_tables(path);
    if (part == subscriber + 4) crowd->age(path);
    part == subscriber + 1 ? crowd->maintain(path) : crowd->visit(path);
  }

  std::array<std::optional<Child>, parts> processes_;
  std::uint64_t started_ = 0;
};

TEST(Kills, ProcessesKilledAndPausedAtRandomLoseAndRepeatNothing) {
  std::mt19937_64 random(seed());
  const auto let_them_run = [&] {
    std::this_thread::sleep_for(std::chrono::microseconds(random() % 12000));
  };
  Mayhem mayhem;
  int pauses = 0;
  int beside_key_files = 0;
  int kills_of_one = 0;
  for (int round = 1; kills_of_one < rounds(60, 2000) && !HasFailure(); ++round) {
    mayhem.replace_the_dead();
    let_them_run();
    // Sometimes all at once, so that the next to start must recover.
    if (random() % 10 == 0) {
      mayhem.kill_all();
      continue;
    }
    const std::size_t paused = random() % (2 * Mayhem::parts);
    if (paused < Mayhem::parts) {
      mayhem.signal(paused, SIGSTOP);
      ++pauses;
      let_them_run();
    }
    mayhem.kill(random() % Mayhem::parts);
    beside_key_files += key_files_in(mayhem.directory.path()).empty() ? 0 : 1;
    ++kills_of_one;
    if (paused < Mayhem::parts) mayhem.signal(paused, SIGCONT);
    if (round % 2 == 0) {
      EXPECT_TRUE(mayhem.carries_on()) << "the survivors are stuck";
    }
  }
  mayhem.replace_the_dead();
  Crowd& crowd = *mayhem.crowd;
  EXPECT_TRUE(HasFailure() || eventually([&] {
                return crowd.trims > 0 && crowd.visits > 0 && crowd.switches > 3 &&
                       crowd.forgotten > 3 && crowd.packs > 0 && crowd.expired > 0;
              }));
  mayhem.kill_all();

  crowd.conclude(mayhem.directory.path());
  std::cout << mayhem.kills << " kills (" << kills_of_one << " with survivors, " << beside_key_files
            << " beside key files), " << pauses << " pauses, " << crowd.delivered() << " entries, "
            << crowd.trims << " trims, " << crowd.switches << " new tables' files, "
            << crowd.forgotten << " people forgotten, " << crowd.packs << " packs on request\n";
}

TEST(Kills, ProcessesThatOpenWhileTheLastOtherClosesAreNotRefused) {
  keep_temporary_files_in_memory();
  const TempDirectory directory;
  Database::create(directory.path(), things::schema());
  const auto come_and_go = [&] {
    for (int round = rounds(500, 10000); round > 0; --round) {
      Database::open(directory.path(), {.max_table_bytes = 1 << 20}).snapshot();
    }
  };
  std::array<Child, 3> visitors{Child(come_and_go), Child(come_and_go), Child(come_and_go)};
  for (Child& visitor : visitors) EXPECT_EQ(visitor.wait(), 0);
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
