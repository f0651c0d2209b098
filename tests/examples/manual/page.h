#pragma once

#include <filesystem>
#include <set>
#include <string>
#include <vector>

namespace wakedb::testing {

struct CodeBlock {
  std::string language;
  std::string text;
  /// Only blank lines come between it and the block before.
  bool follows_a_block = false;
};

/// The parts of a Markdown file that can go out of date.
struct Page {
  std::filesystem::path path;
  std::vector<CodeBlock> blocks = {};
  /// Where its links and images lead, as written.
  std::vector<std::string> links = {};
  /// The name that GitHub gives each heading.
  std::set<std::string> anchors = {};
};

Page read_page(const std::filesystem::path& path);

/// The README and each page in docs/.
std::vector<Page> read_manual();

}  // namespace wakedb::testing
