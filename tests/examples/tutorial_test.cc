#include <gtest/gtest.h>

#include "support/files.h"
#include "support/process.h"

namespace wakedb::testing {
namespace {

std::string output_shown_in_the_docs() {
  const std::string page = read_file(WAKEDB_TUTORIAL_PAGE);
  const std::string fence = "```text\n";
  const std::string rest = page.substr(page.find(fence)).substr(fence.size());
  return rest.substr(0, rest.find("```"));
}

TEST(Tutorial, AlwaysPrintsWhatItsPageShows) {
  const TempDirectory directory;
  for (int round = 0; round < 5; ++round) {
    const Finished finished = run({WAKEDB_TUTORIAL, directory / std::to_string(round)});
    ASSERT_EQ(finished.exit_code, 0) << finished.err;
    ASSERT_EQ(finished.out, output_shown_in_the_docs());
  }
}

TEST(Tutorial, LeavesADirectoryThatIsInUseAlone) {
  const TempDirectory directory;
  write_file(directory / "notes", "mine");
  const Finished finished = run({WAKEDB_TUTORIAL, directory.path()});
  EXPECT_EQ(finished.exit_code, 1);
  EXPECT_NE(finished.err.find(directory.path()), std::string::npos) << finished.err;
  EXPECT_EQ(read_file(directory / "notes"), "mine");
}

TEST(Tutorial, NeedsADirectory) { EXPECT_EQ(run({WAKEDB_TUTORIAL}).exit_code, 2); }

}  // namespace
}  // namespace wakedb::testing
