// Keeps the README and docs/ true: their code is built, their sessions run and their links lead
// somewhere. tests/package/run does that for the code in install.md.

#include <gtest/gtest.h>

#include <algorithm>
#include <cctype>
#include <filesystem>
#include <regex>
#include <string>
#include <string_view>
#include <vector>

#include "sample.h"
#include "support/files.h"
#include "support/page.h"
#include "support/process.h"

namespace wakedb::testing {
namespace {

namespace fs = std::filesystem;

fs::path source(std::string_view name) { return fs::path(WAKEDB_SOURCES) / name; }

std::string without_spaces(std::string text) {
  std::erase_if(text, [](unsigned char letter) { return std::isspace(letter) != 0; });
  return text;
}

std::string replaced(std::string text, std::string_view old_part, std::string_view new_part) {
  for (auto at = text.find(old_part); at != std::string::npos;
       at = text.find(old_part, at + new_part.size())) {
    text.replace(at, old_part.size(), new_part);
  }
  return text;
}

void expect_blocks_to_be_excerpts(std::string_view language, std::string_view extension) {
  std::string built;
  for (const char* folder : {"examples", "tests/examples"}) {
    for (const auto& file : fs::recursive_directory_iterator(source(folder))) {
      if (file.path().extension() == extension) built += without_spaces(read_file(file.path()));
    }
  }
  int count = 0;
  for (const Page& page : read_manual()) {
    if (language == "cmake" && page.path.filename() == "install.md") continue;
    for (const CodeBlock& block : page.blocks) {
      if (block.language != language) continue;
      ++count;
      EXPECT_NE(built.find(without_spaces(block.text)), std::string::npos)
          << page.path << " has a block that is not in examples/ or tests/examples/:\n"
          << block.text;
    }
  }
  EXPECT_GT(count, 0);
}

TEST(Manual, CodeIsFromSourcesThatAreBuilt) { expect_blocks_to_be_excerpts("cpp", ".cc"); }
TEST(Manual, CIsFromSourcesThatAreBuilt) { expect_blocks_to_be_excerpts("c", ".c"); }
TEST(Manual, SchemasAreFromSourcesThatAreBuilt) { expect_blocks_to_be_excerpts("fbs", ".fbs"); }
TEST(Manual, CMakeIsFromSourcesThatAreBuilt) { expect_blocks_to_be_excerpts("cmake", ".txt"); }

TEST(Manual, ReadmeShowsItsProgramWhole) {
  const std::string readme = read_file(source("README.md"));
  for (const auto& file : fs::directory_iterator(source("examples/hello"))) {
    EXPECT_NE(readme.find(read_file(file.path()) + "```"), std::string::npos) << file.path();
  }
}

TEST(Manual, ReadmeLinksEveryPage) {
  const std::vector<std::string> links = read_page(source("README.md")).links;
  for (const auto& file : fs::directory_iterator(source("docs"))) {
    const std::string link = "docs/" + file.path().filename().string();
    if (!link.ends_with(".md")) continue;
    EXPECT_GT(std::ranges::count(links, link), 0) << link;
  }
}

TEST(Manual, LinksLeadToFilesAndHeadings) {
  for (const Page& page : read_manual()) {
    for (const std::string& link : page.links) {
      if (link.find("://") != std::string::npos) continue;
      const std::size_t hash = link.find('#');
      const fs::path file = hash == 0 ? page.path : page.path.parent_path() / link.substr(0, hash);
      const bool found =
          fs::exists(file) &&
          (hash == std::string::npos || read_page(file).anchors.contains(link.substr(hash + 1)));
      EXPECT_TRUE(found) << page.path << " links to " << link;
    }
  }
}

/// Runs the `sh` blocks of a page in order, in one directory. A block that comes right after one is
/// its output: `text` as on a terminal, or `json`, whose lines may be wrapped with one space.
class Sessions : public ::testing::Test {
 protected:
  void SetUp() override {
    fs::create_directory(directory_ / "build");
    fs::create_directory_symlink(WAKEDB_PROGRAMS, directory_ / "build/bin");
  }

  void run_page(std::string_view name, const std::string& prelude = "") const {
    const std::vector<CodeBlock> blocks = read_page(source(name)).blocks;
    int count = 0;
    for (auto block = blocks.begin(); block != blocks.end(); ++block) {
      // The scripts in tools/ install packages and build, and one of them runs this test.
      if (block->language != "sh" || block->text.starts_with("tools/")) continue;
      const auto next = block + 1;
      run_block(prelude + block->text,
                next != blocks.end() && next->follows_a_block ? &*next : nullptr);
      ++count;
    }
    EXPECT_GT(count, 0);
  }

  void run_on_sample(std::string_view name) const {
    create_sample(directory_ / "state");
    run_page(name);
  }

  const TempDirectory& directory() const { return directory_; }

 private:
  void run_block(const std::string& commands, const CodeBlock* output) const {
    const bool terminal = output != nullptr && output->language == "text";
    const Finished finished =
        run({"/bin/bash", "-euo", "pipefail", "-c",
             "cd \"$0\"; PATH=$PWD/build/bin:$PATH\n" + commands, directory_.path()},
            "", {.environment = {"NO_COLOR=1"}, .terminal = terminal});
    EXPECT_EQ(finished.exit_code, 0) << commands << finished.err;
    if (output == nullptr) return;
    std::string printed = finished.out;
    if (printed.ends_with("\n\n")) printed.pop_back();
    EXPECT_EQ(printed, terminal ? output->text : replaced(output->text, "\n ", "")) << commands;
  }

  TempDirectory directory_;
};

TEST_F(Sessions, OfTheReadmeRun) { run_page("README.md"); }
TEST_F(Sessions, OfTheTutorialRun) { run_page("docs/tutorial.md"); }
TEST_F(Sessions, OnEventsRun) { run_on_sample("docs/events.md"); }
TEST_F(Sessions, OnDiskSpaceRun) { run_on_sample("docs/disk.md"); }
TEST_F(Sessions, OnErasureRun) { run_on_sample("docs/erasure.md"); }
TEST_F(Sessions, OnMigrationsRun) { run_page("docs/migrations.md"); }
TEST_F(Sessions, OnAuditsRun) { run_on_sample("docs/audit.md"); }
TEST_F(Sessions, OnSqlRun) { run_on_sample("docs/sql.md"); }
TEST_F(Sessions, OnConsumersRun) { run_on_sample("docs/consumers.md"); }
TEST_F(Sessions, OnHistoryRun) { run_on_sample("docs/history-reference.md"); }

TEST_F(Sessions, OnBackupsAndRepairsRun) {
  run_on_sample("docs/operations.md");
  run_page("docs/repair.md");
}

TEST_F(Sessions, OnArchivesRun) {
  run_on_sample("docs/archive.md");
  run_page("docs/archive-reference.md");
}

#ifdef WAKEDB_HAS_BENCH
TEST_F(Sessions, OnBenchmarksRunAtASmallSize) {
  run_page("docs/performance.md", R"(
    wakedb-bench() { command wakedb-bench --rows 1000 --changes 120 --gets 1050 "$@"; }
  )");
}
#endif

// A reader follows the other guides on the database that this one makes.
TEST_F(Sessions, OnSchemasMakeTheSample) {
  write_file(directory() / "tasks.fbs", read_page("docs/schema.md").first_block("fbs"));
  run_page("docs/schema.md");
  create_sample(directory() / "sample");

  const auto without_times = [&](const char* name) {
    const Finished log = run({WAKEDB_PROGRAMS "/wakedb", "log", directory() / name, "--reveal"});
    EXPECT_EQ(log.exit_code, 0) << log.err;
    return std::regex_replace(log.out, std::regex(R"("time":"[^"]*")"), "");
  };
  EXPECT_EQ(without_times("state"), without_times("sample"));
  EXPECT_EQ(read_file(directory() / "tasks.fbs"),
            read_file(source("tests/examples/manual/tasks.fbs")));
}

}  // namespace
}  // namespace wakedb::testing
