#include <gtest/gtest.h>
#include <wakedb/admin.h>

#include <array>
#include <cerrno>
#include <iostream>
#include <map>
#include <system_error>

#include "crash/ledger.h"
#include "crash/system_faults.h"
#include "crash/workload.h"
#include "os/file_system.h"
#include "support/child.h"
#include "support/errors.h"
#include "support/files.h"
#include "support/seed.h"

namespace wakedb::testing {
namespace {

using Kind = Fault::Kind;

/// A persistent fault is lifted once this many steps have failed.
constexpr int steps_under_a_fault = 3;

struct Outcome {
  /// The call that failed first, or empty if the workload ended before the fault was due.
  std::string struck;
  int errors = 0;
};

void check_error(const Error& error, const Fault& fault) {
  const std::string_view message = error.what();
  const auto blames = [&](int number) {
    const std::string cause = std::generic_category().message(number);
    // A compaction goes on to say how to make room.
    return message.ends_with(cause) ||
           message.find(cause + ". The disk needs room") != std::string_view::npos;
  };
  // The disk is not really full, so a write of LMDB's that stops early looks like a bad disk.
  const bool names_cause = (blames(EIO) && fault.kind != Kind::no_space) ||
                           (blames(ENOSPC) && fault.kind != Kind::io_error);
  require(names_cause || asks_to_reopen(error), error.what());
  require(error.code() != ErrorCode::no_space || blames(ENOSPC), error.what());
}

/// Takes `steps` through a fault, after those `before` it. Once the fault is gone, the step that
/// failed must work, and on the same handles unless the error said to open again.
Outcome run_through(const Fault& fault, const Steps& steps = every_step(),
                    const Steps& before = {}) {
  const TempDirectory directory;
  Workload workload(directory / "db", ledger_options());
  for (const Step step : before) workload.take(step);
  Outcome outcome;
  std::optional<SystemFaults> faults(fault);
  const auto lift = [&] {
    if (faults) outcome.struck = faults->struck();
    faults.reset();
  };
  for (const Step step : steps) {
    const bool had_fault = faults.has_value();
    const auto error = workload.attempt(step);
    if (!error) continue;
    // After LMDB has failed to write its header, the next call is the one that says so.
    require(had_fault || asks_to_reopen(*error), error->what());
    check_error(*error, fault);
    if (++outcome.errors < steps_under_a_fault && fault.persistent) continue;
    lift();
    const auto again = workload.attempt(step);
    if (!again) continue;
    require(asks_to_reopen(*again), again->what());
    workload.take(step);
  }
  lift();
  for (const Step step : {Step::close, Step::commit, Step::fold, Step::close}) workload.take(step);
  workload.check_files();
  verify_database(directory / "db");
  return outcome;
}

std::size_t open_descriptors() { return detail::FileSystem::system().list("/proc/self/fd").size(); }

class Faults : public ::testing::Test {
 protected:
  Faults() { keep_temporary_files_in_memory(); }
};

/// The quick form fails one call in `quick_stride` in one way, and the long form each call in every
/// way. Returns how often each function was made to fail.
std::map<std::string, int> fail_each_call(const Steps& steps, const Steps& before,
                                          int quick_stride) {
  constexpr std::array kinds = {Kind::io_error, Kind::no_space, Kind::short_write};
  constexpr std::uint64_t ways = 2 * kinds.size();
  const std::uint64_t first_way = seed();
  const auto stride = static_cast<std::uint64_t>(rounds(quick_stride, 1));
  std::map<std::string, int> struck;
  const std::size_t descriptors = open_descriptors();
  int runs = 0;
  int reported = 0;
  for (int round = 0; round < rounds(1, ways); ++round) {
    for (std::uint64_t after = first_way % stride;; after += stride) {
      const std::uint64_t way =
          (first_way + after / stride + static_cast<std::uint64_t>(round)) % ways;
      Outcome outcome;
      try {
        outcome = run_through({kinds.at(way / 2), after, way % 2 == 1}, steps, before);
      } catch (const std::exception& error) {
        ADD_FAILURE() << "call " << after << ", way " << way << ": " << error.what();
        return struck;
      }
      if (outcome.struck.empty()) break;
      ++struck[outcome.struck];
      ++runs;
      reported += outcome.errors > 0 ? 1 : 0;
    }
  }
  EXPECT_EQ(open_descriptors(), descriptors);
  std::cout << runs << " faults, of which " << reported << " reached the caller:";
  for (const auto& [call, count] : struck) std::cout << ' ' << call << ' ' << count;
  std::cout << '\n';
  return struck;
}

TEST_F(Faults, FailingAnyOneCallOrAllFromItOnLosesNothing) {
  std::map<std::string, int> struck = fail_each_call(every_step(), {}, 1);
  // Only LMDB calls pwrite.
  for (const char* call : {"pwritev", "pwrite", "pread", "fdatasync", "fsync", "ftruncate", "open",
                           "opendir", "mkdir", "remove", "renameat2", "mmap"}) {
    EXPECT_GT(struck[call], 0) << call << " was never made to fail";
  }
}

TEST_F(Faults, FailingAnyCallOfAPackOrAnErasureLosesNothingAndHidesNothing) {
  using enum Step;
  std::map<std::string, int> struck =
      fail_each_call({pack, forget}, {commit_async, pulse, skip_time, pulse}, 7);
  EXPECT_GT(struck["pwritev"], 0);
  EXPECT_GT(struck["open"], 0);
}

TEST_F(Faults, WritesThatAreInterruptedOrStopEarlyAreCompleted) {
  const Outcome outcome = run_through({.kind = Kind::stutter, .only = "pwritev"});
  EXPECT_EQ(outcome.struck, "pwritev");
  EXPECT_EQ(outcome.errors, 0);
}

// The power loss suite takes this on trust.
TEST_F(Faults, FoldDoesNotCountUnlessTheTablesAreSynced) {
  const TempDirectory directory;
  const Database db = Database::open(directory.path(), ledger_schema());
  db.write({}, write_next_entry);
  const SystemFaults faults({.persistent = true, .only = "fdatasync"});
  EXPECT_TRUE(throws(ErrorCode::io, {"tables.mdb"}, [&] { db.fold(); }));
  EXPECT_EQ(db.stats().folded_revision, 0U);
}

TEST_F(Faults, WriterThatWaitsForAFailingFoldIsToldWhyAndGoesOnAfterwards) {
  const TempDirectory directory;
  const Database db =
      Database::open(directory.path(), ledger_schema(), {.max_unfolded_bytes = 4096});
  {
    const SystemFaults faults({.kind = Kind::no_space, .persistent = true, .only = "ftruncate"});
    EXPECT_TRUE(
        throws(ErrorCode::no_space, {"nothing was written", "tables' file cannot be updated"}, [&] {
          while (true) db.write({}, write_next_entry);
        }));
  }
  const Revision before = db.revision();
  EXPECT_EQ(db.write({}, write_next_entry).revision, before + 1);
  check_ledger(db);
}

}  // namespace
}  // namespace wakedb::testing
