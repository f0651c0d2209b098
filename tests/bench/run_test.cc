#include "run.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <csignal>
#include <filesystem>
#include <fstream>

#include "support/files.h"
#include "usage.h"

namespace wakedb::bench {
namespace {

// Within a fixture, the plain name is taken by one of gtest's functions.
using BenchRun = Run;

class Runs : public ::testing::Test {
 protected:
  Figures measure_body(const std::function<void(BenchRun&)>& body) {
    return measure({"test/none", body}, {}, workspace);
  }

  std::string failure_of(const std::function<void(BenchRun&)>& body) {
    try {
      measure_body(body);
    } catch (const std::runtime_error& error) {
      return error.what();
    }
    return "";
  }

  const testing::TempDirectory directory;
  const Workspace workspace{directory.path()};
};

TEST_F(Runs, FiguresComeBackAndNothingElseDoes) {
  int touched = 0;
  const Figures figures = measure_body([&](BenchRun& run) {
    ++touched;
    run.record_latencies({4, 1, 0.1, 3});
  });
  const Figures expected{{figure::p50, 1}, {figure::p99, 4}, {figure::p999, 4}, {figure::worst, 4}};
  EXPECT_EQ(figures, expected);
  EXPECT_EQ(touched, 0);
}

TEST_F(Runs, FailureOrDeathGivesAnErrorAndNoFigure) {
  EXPECT_EQ(failure_of([](BenchRun&) { throw std::runtime_error("a=b\nc"); }), "a=b\nc");
  EXPECT_EQ(failure_of([](BenchRun&) { std::raise(SIGKILL); }), "a process died: Killed");
}

TEST_F(Runs, HeapCountsOnlyWhatGrewAfterTheWatchBegan) {
  const Figures figures = measure_body([](BenchRun& run) {
    const std::vector<char> before(std::size_t{64} << 20, 'x');
    const HeapWatch heap;
    const std::vector<char> after(std::size_t{32} << 20, 'x');
    run.record(figure::heap, heap.peak_mebibytes());
  });
  EXPECT_NEAR(figures.at(figure::heap), 32, 8);
}

TEST_F(Runs, HeapCountsMemoryThatWasFreedBeforeTheWatchAndIsUsedAgain) {
  const Figures figures = measure_body([](BenchRun& run) {
    const std::string block(std::size_t{32} << 10, 'x');
    std::vector<std::string> blocks(1024, block);
    // The last one keeps the allocator from giving the others back by itself.
    std::for_each(blocks.begin(), blocks.end() - 1, [](auto& each) { std::string().swap(each); });
    const HeapWatch heap;
    std::ranges::fill(blocks, block);
    run.record(figure::heap, heap.peak_mebibytes());
  });
  EXPECT_NEAR(figures.at(figure::heap), 32, 8);
}

TEST_F(Runs, KeptDirectoryIsFilledOnceAndNeverLeftHalfFilled) {
  const auto fail = [](const std::string& kept) {
    std::ofstream(kept + "/half") << "x";
    throw std::runtime_error("no room");
  };
  EXPECT_THROW(workspace.keep("rows", fail), std::runtime_error);
  workspace.keep("rows", [](const std::string& kept) {
    std::filesystem::create_directory(kept + "/log");
    std::ofstream(kept + "/log/whole") << std::string(10'000, 'x');
  });
  workspace.clear_scratch();

  const std::string copy = workspace.make_scratch();
  copy_contents(workspace.keep("rows", fail), copy);
  EXPECT_EQ(bytes_under(copy), 10'000U);
}

}  // namespace
}  // namespace wakedb::bench
