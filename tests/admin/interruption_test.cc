#include <array>
#include <atomic>
#include <csignal>

#include "admin/histories.h"
#include "crash/simulated_disk.h"
#include "os/platform.h"
#include "support/child.h"
#include "support/hooked_files.h"

namespace wakedb::testing {
namespace {

enum class Job { replay, backup, rebuild, compact };

/// Each job works in a directory "db" under some root, which for the last two holds the database.
class Interrupted : public AdminTest, public ::testing::WithParamInterface<Job> {
 protected:
  Interrupted() {
    write_history(db, 30, random);
    set_counter(db, "rolls", 1, 70000);
    expected = contents(db.snapshot());
    db.close();
  }

  static bool works_in_place() { return GetParam() == Job::rebuild || GetParam() == Job::compact; }

  void prepare(const std::string& root) {
    if (!works_in_place()) return;
    backup(path, root + "/db");
    // The first segment goes, so that a rebuild needs the old tables.
    const Database copy = Database::open(root + "/db");
    copy.trim(copy.revision(), {.force = true});
  }

  void run(const std::string& root, AdminOptions options = {}) {
    options.database.max_unfolded_bytes = small_limits.max_unfolded_bytes;
    options.database.segment_bytes = small_limits.segment_bytes;
    if (GetParam() == Job::rebuild) {
      rebuild(root + "/db", options);
    } else if (GetParam() == Job::compact) {
      compact(root + "/db", options);
    } else if (GetParam() == Job::backup) {
      backup(path, root + "/db", options);
    } else {
      replay(path, root + "/db", {.progress = options.progress, .database = options.database});
    }
  }

  /// What was left is whole, or is no database; and running the job again then works.
  void check_aftermath(const std::string& root, bool must_be_whole) {
    bool whole = true;
    try {
      verify_database(root + "/db");
    } catch (const Error& error) {
      ASSERT_EQ(error.code(), ErrorCode::not_a_database) << error.what();
      ASSERT_FALSE(must_be_whole || works_in_place());
      whole = false;
    }
    if (!whole || works_in_place()) run(root);
    ASSERT_EQ(contents(Database::open(root + "/db").snapshot()), expected);
  }

  std::string expected;
};

TEST_P(Interrupted, ByAKill) {
  for (const double share : {0.0, 0.15, 0.3, 0.5, 0.7, 0.9, 1.0}) {
    const TempDirectory root;
    prepare(root.path());
    Child child([&] {
      run(root.path(), {.progress = [&](double done) {
            if (done >= share) std::raise(SIGKILL);
          }});
    });
    ASSERT_EQ(child.wait(), 137);
    check_aftermath(root.path(), share == 1.0);
  }
}

TEST_P(Interrupted, ByAPowerCutAtAnyPoint) {
  const TempDirectory cuts;
  // The disk must hold the source too.
  const std::string root = directory / "job";
  detail::FileSystem::system().create_directory(root, {});
  prepare(root);
  SimulatedDisk disk(directory.path());
  int count = 0;
  const auto cut = [&] { disk.cut_power(cuts / std::to_string(count++), random); };
  disk.after_each_change(cut);
  run(root, {.database = {.clock = detail::platform_with(disk)}});
  const int during = count;
  for (int after = 0; after < 8; ++after) cut();

  ASSERT_GE(during, 5);
  for (int i = 0; i < count && !HasFailure(); ++i) {
    SCOPED_TRACE(i);
    check_aftermath(cuts / std::to_string(i) + "/job", i >= during);
  }
}

TEST_P(Interrupted, ByAFullDiskAtAnyWriteOrSync) {
  for (int failing = 0;; failing += 1 + failing / 8) {
    const TempDirectory root;
    prepare(root.path());
    std::atomic<int> calls = 0;
    HookedFiles files;
    files.on_write = files.on_sync = [&](const HookedFiles::Call& call) {
      if (calls++ >= failing) throw Error(ErrorCode::no_space, "the disk is full");
      call.proceed();
    };
    bool finished = true;
    try {
      run(root.path(), {.database = {.clock = detail::platform_with(files)}});
    } catch (const Error& error) {
      ASSERT_NE(error.code(), ErrorCode::damaged) << error.what();
      finished = false;
    }
    check_aftermath(root.path(), finished);
    if (finished) break;
  }
}

std::string name_of(const ::testing::TestParamInfo<Job>& job) {
  return std::array{"Replay", "Backup", "Rebuild", "Compact"}.at(
      static_cast<std::size_t>(job.param));
}

INSTANTIATE_TEST_SUITE_P(Jobs, Interrupted,
                         ::testing::Values(Job::replay, Job::backup, Job::rebuild, Job::compact),
                         name_of);

}  // namespace
}  // namespace wakedb::testing
