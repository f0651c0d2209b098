#include <gtest/gtest.h>

#include <filesystem>

#include "support/files.h"
#include "support/process.h"

namespace wakedb {
namespace {

namespace fs = std::filesystem;
using testing::read_file;
using testing::write_file;

class Generator : public ::testing::Test {
 protected:
  Generator() {
    write_file(directory / "a part.fbs", "table Part { size: int; }");
    write_schema("id");
  }

  void write_schema(const std::string& key) const {
    write_file(directory / "tasks.fbs",
               "include \"a part.fbs\";\ntable Task (stored: \"tasks\", primary_key: \"" + key +
                   "\") { id: int; part: Part; }");
  }

  int run(const std::string& arguments) const {
    const std::string script = R"(cd "$1" && "$0" )" + arguments + " 2>errors";
    return testing::run({"/bin/sh", "-c", script, WAKEDB_GENERATE, directory.path()}).exit_code;
  }

  testing::TempDirectory directory;
};

TEST_F(Generator, AMistakeGivesOneMessageAndNoHeader) {
  write_schema("idd");
  EXPECT_EQ(run("tasks.fbs tasks.h"), 1);
  EXPECT_EQ(
      read_file(directory / "errors"),
      "wakedb-generate: tasks.fbs:2: table Task: primary_key names the unknown field \"idd\"; "
      "the nearest is \"id\"\n");
  EXPECT_FALSE(fs::exists(directory / "tasks.h"));
}

TEST_F(Generator, TheHeaderIsWrittenOnlyWhenItChanges) {
  const std::string header = directory / "out/tasks.h";
  ASSERT_EQ(run("tasks.fbs out/tasks.h"), 0);
  const auto long_ago = fs::last_write_time(header) - std::chrono::hours(1);
  fs::last_write_time(header, long_ago);
  ASSERT_EQ(run("tasks.fbs out/tasks.h"), 0);
  EXPECT_TRUE(fs::last_write_time(header) == long_ago);
  write_file(directory / "a part.fbs", "table Part { size: int; weight: int; }");
  ASSERT_EQ(run("tasks.fbs out/tasks.h"), 0);
  EXPECT_NE(read_file(header).find("weight()"), std::string::npos);
}

TEST_F(Generator, EveryBuildNamesTheInlineNamespaceAlike) {
  ASSERT_EQ(run("tasks.fbs tasks.h"), 0);
  EXPECT_NE(read_file(directory / "tasks.h").find("inline namespace schema_1c086fa9cceeb323 {"),
            std::string::npos);
}

TEST_F(Generator, TheDepfileListsIncludes) {
  ASSERT_EQ(run("tasks.fbs tasks.h --depfile tasks.d"), 0);
  const std::string root = fs::canonical(directory.path());
  EXPECT_EQ(read_file(directory / "tasks.d"),
            root + "/tasks.h: " + root + "/a\\ part.fbs " + root + "/tasks.fbs\n");
}

TEST_F(Generator, WrongUsageHarmsNothing) {
  const std::string schema = read_file(directory / "tasks.fbs");
  EXPECT_EQ(run("tasks.fbs"), 2);
  EXPECT_EQ(run("tasks.fbs --depfile"), 2);
  EXPECT_EQ(run("tasks.fbs ./tasks.fbs"), 1);
  EXPECT_EQ(run("tasks.fbs ."), 1);
  EXPECT_EQ(read_file(directory / "tasks.fbs"), schema);
}

}  // namespace
}  // namespace wakedb
