#include <gtest/gtest.h>

#include "support/files.h"
#include "support/process.h"

namespace wakedb::testing {
namespace {

constexpr const char* tutorial = WAKEDB_PROGRAMS "/wakedb-tutorial";

// manual/manual_test.cc compares one run with the page.
TEST(Tutorial, AlwaysPrintsTheSame) {
  const TempDirectory directory;
  const std::string first = run({tutorial, directory / "first"}).out;
  for (int round = 0; round < 4; ++round) {
    const Finished finished = run({tutorial, directory / std::to_string(round)});
    ASSERT_EQ(finished.exit_code, 0) << finished.err;
    ASSERT_EQ(finished.out, first);
  }
}

TEST(Tutorial, LeavesADirectoryThatIsInUseAlone) {
  const TempDirectory directory;
  write_file(directory / "notes", "mine");
  const Finished finished = run({tutorial, directory.path()});
  EXPECT_EQ(finished.exit_code, 1);
  EXPECT_NE(finished.err.find(directory.path()), std::string::npos) << finished.err;
  EXPECT_EQ(read_file(directory / "notes"), "mine");
}

TEST(Tutorial, NeedsADirectory) { EXPECT_EQ(run({tutorial}).exit_code, 2); }

}  // namespace
}  // namespace wakedb::testing
