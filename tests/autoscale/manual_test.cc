#include <fmt/format.h>
#include <gtest/gtest.h>
#include <sys/stat.h>

#include <filesystem>
#include <sstream>

#include "settings.h"
#include "site.h"
#include "support/page.h"

namespace wakedb::autoscale {
namespace {

TEST(AutoscaleManual, ItsExampleStartsThreeServersAndStopsThem) {
  const Site site;
  std::string example = testing::read_page("docs/autoscaler.md").first_block("sh");
  example.replace(example.find("8080"), 4, std::to_string(site.port()));
  // The tests' own server stands in for Python's, which the project does not depend on.
  testing::write_file(site / "python3",
                      fmt::format("#!/bin/sh\nexec '{}' \"$4\" \"$5\"\n", http_server_program));
  ::chmod((site / "python3").c_str(), 0700);
  const std::string path =
      fmt::format("PATH={}:{}:/usr/bin:/bin", site / ".",
                  std::filesystem::path(autoscale_program).parent_path().string());

  const testing::Finished end = testing::run(
      {"/bin/sh", "-ec", "cd \"$0\"\n" + example, site / "."}, {}, {.environment = {path}});
  ASSERT_EQ(end.exit_code, 0) << end.err;
  std::istringstream out(end.out);
  int active = 0;
  for (std::string line; std::getline(out, line);) {
    if (line.find(R"("state":"active")") != std::string::npos) ++active;
  }
  EXPECT_EQ(active, 3) << end.out;
  EXPECT_TRUE(std::filesystem::is_empty(site.servers() + "/web"));
}

TEST(AutoscaleManual, ItListsEverySetting) {
  const std::string page = testing::read_page("docs/autoscaler.md").text;
  for (const std::string_view name : setting_names()) {
    const std::string cell = name.ends_with('*')
                                 ? fmt::format("| `{}NAME` |", name.substr(0, name.size() - 1))
                                 : fmt::format("| `{}` |", name);
    EXPECT_NE(page.find(cell), std::string::npos) << cell;
  }
}

}  // namespace
}  // namespace wakedb::autoscale
