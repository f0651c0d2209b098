#include <gtest/gtest.h>
#include <wakedb/admin.h>

#include <algorithm>
#include <iostream>

#include "crash/simulated_disk.h"
#include "crash/workload.h"
#include "db/fixture.h"
#include "os/control.h"
#include "os/platform.h"
#include "support/files.h"
#include "support/seed.h"

namespace wakedb::testing {
namespace {

using enum Step;

/// A disk as a crash left it, and what had been promised by then.
struct Aftermath {
  DiskState disk = {};
  Promises promises = {};
  /// How it came about.
  std::string story = {};
};

/// A run of the workload, which is interrupted at each of its changes to the disk.
struct Trial {
  Steps steps;
  Durability durability = Durability::synced;
  /// It is interrupted by the death of its process, which leaves unsynced data in the cache.
  bool killed = false;
  /// See SimulatedDisk::fail_one_in().
  std::uint64_t failure_odds = 0;
  bool syncs_work = true;
  /// It is interrupted at only one change in this many.
  std::uint64_t stride = 1;
  bool tables_syncs_work = true;
  /// The backlog is so short that the log is filed between folds.
  bool files_keys = false;
};

class PowerLoss : public ::testing::Test {
 protected:
  PowerLoss() { keep_temporary_files_in_memory(); }
  ~PowerLoss() override {
    std::cout << states << " disk states, " << torn_states << " with a torn tail\n";
  }

  /// One interruption in this many is tried, of those that the quick form has no time for.
  static std::uint64_t stride(int quick) { return static_cast<std::uint64_t>(rounds(quick, 1)); }

  std::vector<Aftermath> interrupt(const Trial& run, const Aftermath& start = {}) {
    const TempDirectory directory;
    SimulatedDisk disk(directory.path(), start.disk);
    Options options = ledger_options();
    options.durability = run.durability;
    options.max_unfolded_bytes = run.failure_odds == 0 ? 64 << 10 : 1 << 20;
    if (run.files_keys) options.max_unfolded_bytes = tiny_backlog_bytes;
    options.clock = detail::platform_with(disk, options.clock);
    Workload workload(directory / "db", options, start.promises);

    std::vector<Aftermath> aftermaths;
    std::atomic<std::size_t> steps_taken = 0;
    std::mt19937_64 cuts(random());
    const auto crash = [&] {
      if (cuts() % run.stride != 0) return;
      const Promises promises = workload.promises();
      const std::string when = " in step " + std::to_string(steps_taken) + "; ";
      aftermaths.push_back(
          run.killed ? Aftermath{disk.state(), promises, start.story + "kill" + when}
                     : Aftermath{disk.state().after_power_cut(cuts), promises.after_power_cut(),
                                 start.story + "power cut" + when});
    };
    disk.after_each_change(crash);
    disk.fail_one_in(run.failure_odds, random());
    try {
      for (const Step step : run.steps) {
        const auto error = workload.attempt(step);
        if (error && run.failure_odds == 0) throw Error(*error);
        if (!run.syncs_work) disk.ignore_file_syncs();
        if (!run.tables_syncs_work) disk.ignore_tables_syncs();
        ++steps_taken;
      }
    } catch (const std::exception& error) {
      failures.push_back(start.story + error.what());
    }
    workload.attempt(Step::close);
    disk.after_each_change(nullptr);
    crash();
    return aftermaths;
  }

  /// Returns whether it had a torn tail.
  bool recover(const Aftermath& aftermath) {
    const TempDirectory directory;
    SimulatedDisk::fill(directory.path(), aftermath.disk);
    const std::string path = directory / "db";
    bool torn = false;
    try {
      if (aftermath.promises.created) {
        verify_database(path);
        torn = Database::open(path, {.read_only = true}).torn_tail().has_value();
      }
      Workload workload(path, ledger_options(), aftermath.promises);
      workload.check_files();
      for (const Step step : {commit, states % 4 == 0 ? migrate : fold}) workload.take(step);
      // There is a digest once a pack or an erasure has begun, which this must then complete.
      if (aftermath.promises.digest) workload.take(pack);
      workload.take(close);
      workload.check_files();
      verify_database(path);
    } catch (const std::exception& error) {
      failures.push_back(aftermath.story + error.what());
    }
    ++states;
    torn_states += torn ? 1 : 0;
    return torn;
  }

  /// Checks every promise and verifies every byte too, but does not go on to write.
  void inspect(const Aftermath& aftermath) {
    const TempDirectory directory;
    SimulatedDisk::fill(directory.path(), aftermath.disk);
    const std::string path = directory / "db";
    try {
      Options options = ledger_options();
      options.read_only = true;
      options.max_snapshots = 8;
      verify_database(path, {.database = options});
      Workload(path, options, aftermath.promises).check_promises(Database::open(path, options));
    } catch (const std::exception& error) {
      failures.push_back(aftermath.story + error.what());
    }
    ++states;
  }

  void expect_recovery(const std::vector<Aftermath>& aftermaths) {
    for (const Aftermath& aftermath : aftermaths) recover(aftermath);
    EXPECT_EQ(std::exchange(failures, {}), std::vector<std::string>());
  }

  void expect_recovery(const Trial& run, int long_rounds) {
    for (int round = rounds(1, long_rounds); round > 0 && !HasFailure(); --round) {
      expect_recovery(interrupt(run));
    }
    EXPECT_GT(states, 0);
  }

  Steps shuffled_steps() {
    Steps steps = every_step();
    std::ranges::shuffle(steps, random);
    return steps;
  }

  std::mt19937_64 random{seed()};
  std::vector<std::string> failures;
  int states = 0;
  int torn_states = 0;
};

TEST_F(PowerLoss, AllThatWasAcknowledgedOrSeenSurvivesACutAtAnyPoint) {
  expect_recovery({every_step()}, 10);
}

TEST_F(PowerLoss, TheOrderOfOperationsDoesNotMatter) {
  for (int round = rounds(1, 15); round > 0 && !HasFailure(); --round) {
    expect_recovery(interrupt({.steps = shuffled_steps(), .stride = stride(3)}));
  }
}

TEST_F(PowerLoss, CommitsOfSeveralThreadsSurvive) {
  expect_recovery({.steps = Steps(8, commit_from_threads), .stride = stride(2)}, 10);
}

TEST_F(PowerLoss, BufferedCommitsLoseOnlyWhatFollowsTheLastSync) {
  expect_recovery({.steps = every_step(), .durability = Durability::buffered, .stride = stride(2)},
                  10);
}

TEST_F(PowerLoss, SegmentThatASealNamesIsNeverLost) {
  // The first segment is nearly full, so that every cut falls near the roll.
  const Aftermath start = interrupt({.steps = Steps(4, commit_async), .stride = 1}).back();
  for (int round = rounds(2, 10); round > 0; --round) {
    expect_recovery(interrupt({Steps(3, commit_async)}, start));
  }
}

// The ledger writes a record of the same size in place of each one that was discarded, so whatever
// followed that one would follow the new one if it were not wiped.
TEST_F(PowerLoss, DiscardedRecordsStayAwayThroughCutsDuringAndAfterRecovery) {
  const Trial first = {.steps = {commit, note, commit, note, commit_async},
                       .durability = Durability::buffered};
  while (torn_states < rounds(60, 2000) && !HasFailure()) {
    for (const Aftermath& aftermath : interrupt(first)) {
      if (!aftermath.promises.created || !recover(aftermath)) continue;
      expect_recovery(interrupt({{commit, note, commit}}, aftermath));
    }
    ASSERT_GT(torn_states + 200, states / 20) << "hardly any tail is torn";
  }
}

TEST_F(PowerLoss, WhatAKilledProcessLeftUnsyncedIsDurableOnceItIsSeen) {
  for (const Durability durability : {Durability::synced, Durability::buffered}) {
    const Trial run = {
        .steps = every_step(), .durability = durability, .killed = true, .stride = stride(16)};
    for (const Aftermath& aftermath : interrupt(run)) {
      expect_recovery(interrupt({.steps = {commit}, .stride = 2}, aftermath));
    }
  }
}

TEST_F(PowerLoss, FailedWritesAndSyncsNeverLeaveAPromiseUnkept) {
  const Aftermath start = interrupt({{commit}}).back();
  for (int round = rounds(4, 60); round > 0 && !HasFailure(); --round) {
    const Trial run = {.steps = shuffled_steps(),
                       .durability = round % 4 == 0 ? Durability::buffered : Durability::synced,
                       .failure_odds = 4 + random() % 12,
                       .stride = stride(3)};
    expect_recovery(interrupt(run, start));
  }
}

TEST_F(PowerLoss, PagesThatAFailedSyncLeftCleanAreRewrittenAfterAKill) {
  const Aftermath start = interrupt({{commit}}).back();
  const Trial run = {.steps = Steps(6, commit), .killed = true, .failure_odds = 3, .stride = 2};
  for (int round = rounds(2, 30); round > 0 && !HasFailure(); --round) {
    for (const Aftermath& aftermath : interrupt(run, start)) {
      expect_recovery(interrupt({.steps = {commit}, .stride = 3}, aftermath));
    }
  }
}

TEST_F(PowerLoss, FoldsAndSwitchesToANewTablesFileSurviveACutAtAnyPoint) {
  const Aftermath start = interrupt({{commit}}).back();
  // A trim after a switch removes log that only the new file has folded.
  Steps steps = {commit, compact, commit,  migrate, fold, commit_async,
                 trim,   note,    rebuild, commit,  trim, compact};
  while (states < rounds(1, 200'000) && !HasFailure()) {
    const Durability durability = random() % 4 == 0 ? Durability::buffered : Durability::synced;
    for (const Aftermath& aftermath : interrupt({steps, durability}, start)) {
      if (states % 16 == 0) {
        recover(aftermath);
      } else {
        inspect(aftermath);
      }
    }
    EXPECT_EQ(std::exchange(failures, {}), std::vector<std::string>());
    std::ranges::shuffle(steps, random);
  }
}

TEST_F(PowerLoss, SwitchThatAKillCutShortIsFinishedBeforeTheLogIsTrimmed) {
  const Aftermath start = interrupt({Steps(5, commit_async)}).back();
  int cut_short = 0;
  for (const Aftermath& killed : interrupt({.steps = {commit, compact}, .killed = true}, start)) {
    const std::string& control = killed.disk.node(killed.disk.names().at("/db/control")).cached;
    const std::string incoming = control.substr(offsetof(detail::Control, incoming_tables), 8);
    if (incoming == std::string(8, '\0')) continue;
    ++cut_short;
    expect_recovery(interrupt({.steps = {commit_async, trim}, .stride = stride(4)}, killed));
  }
  EXPECT_GE(cut_short, 2);
}

TEST_F(PowerLoss, FailedWritesAndSyncsOfASwitchLeaveNoPromiseUnkept) {
  const Aftermath start = interrupt({{commit}}).back();
  for (int round = rounds(2, 40); round > 0 && !HasFailure(); --round) {
    expect_recovery(
        interrupt({.steps = {commit, compact, commit_async, trim, rebuild, commit, trim},
                   .failure_odds = 6 + random() % 12,
                   .stride = stride(6)},
                  start));
  }
}

TEST_F(PowerLoss, PackingExpiryAndErasureSurviveACutAtAnyPoint) {
  const Aftermath start = interrupt({{commit}}).back();
  Steps steps = ageing_steps();
  for (int round = 0; round < rounds(1, 6) && !HasFailure(); ++round) {
    const Trial run = {.steps = steps,
                       .durability = round % 4 == 1 ? Durability::buffered : Durability::synced,
                       .stride = stride(5)};
    const std::vector<Aftermath> aftermaths = interrupt(run, start);
    expect_recovery(aftermaths);
    EXPECT_GT(aftermaths.back().promises.person_gone, 0);
    EXPECT_TRUE(round > 0 || aftermaths.back().promises.pulse_gone > 0) << "nothing expired";
    std::ranges::shuffle(steps, random);
  }
}

// The second call finds some of its work done, but not yet durable.
TEST_F(PowerLoss, PackOrErasureThatAKillCutShortIsCompletedDurably) {
  const Aftermath start = interrupt({{commit_async, pulse, skip_time, pulse}}).back();
  const Trial first = {
      .steps = {pack, forget}, .killed = true, .stride = static_cast<std::uint64_t>(rounds(6, 1))};
  for (const Aftermath& killed : interrupt(first, start)) {
    const Step next = random() % 3 == 0 ? forget : pack;
    expect_recovery(
        interrupt({.steps = {next}, .stride = static_cast<std::uint64_t>(rounds(16, 2))}, killed));
  }
}

TEST_F(PowerLoss, FailedWritesAndSyncsOfAPackOrAnErasureLeaveNoPromiseUnkept) {
  const Aftermath start = interrupt({{commit, pulse}}).back();
  for (int round = rounds(2, 30); round > 0 && !HasFailure(); --round) {
    expect_recovery(interrupt({.steps = ageing_steps(),
                               .failure_odds = 12 + random() % 30,
                               .stride = static_cast<std::uint64_t>(rounds(8, 2))},
                              start));
  }
}

TEST_F(PowerLoss, FilingAndMergingKeyFilesSurviveACutOrAKillAtAnyPoint) {
  const Aftermath start = interrupt({.steps = Steps(5, commit_async), .stride = 100}).back();
  Steps steps = {commit_async, commit_async, note,   commit_async, migrate,      commit_async,
                 forget,       commit_async, commit, commit_async, commit_async, trim};
  int with_key_files = 0;
  for (int round = 0; round < rounds(2, 40) && !HasFailure(); ++round) {
    const std::vector<Aftermath> aftermaths =
        interrupt({.steps = steps,
                   .durability = round % 4 == 1 ? Durability::buffered : Durability::synced,
                   .killed = round % 3 == 1,
                   .stride = stride(8),
                   .files_keys = true},
                  start);
    expect_recovery(aftermaths);
    for (const Aftermath& aftermath : aftermaths) {
      const auto is_key_file = [](const auto& name) { return name.first.ends_with(".keys"); };
      with_key_files += std::ranges::any_of(aftermath.disk.names(), is_key_file) ? 1 : 0;
    }
    std::ranges::shuffle(steps, random);
  }
  EXPECT_GT(with_key_files, 0);
  std::cout << with_key_files << " with key files\n";
}

TEST_F(PowerLoss, TablesAreDamagedWhenTheyAreNotSynced) {
  const Trial run = {.steps = {commit, fold, commit, fold}, .tables_syncs_work = false};
  for (const Aftermath& aftermath : interrupt(run, interrupt({{commit}}).back())) {
    inspect(aftermath);
  }
  EXPECT_TRUE(std::ranges::any_of(failures, [](const std::string& failure) {
    return failure.find("wakedb rebuild") != std::string::npos;
  }));
}

TEST_F(PowerLoss, CommitsAreLostWhenTheLogIsNotSynced) {
  for (const Aftermath& aftermath : interrupt({.steps = Steps(10, commit), .syncs_work = false})) {
    recover(aftermath);
  }
  EXPECT_TRUE(std::ranges::any_of(failures, [](const std::string& failure) {
    return failure.ends_with("an acknowledged commit was lost");
  }));
}

}  // namespace
}  // namespace wakedb::testing
