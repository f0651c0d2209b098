#pragma once

#include <filesystem>
#include <set>
#include <string>
#include <string_view>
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
  /// Throws if there is none in that language.
  const std::string& first_block(std::string_view language) const;

  std::filesystem::path path;
  std::string text;
  /// What stands outside the blocks, as one line.
  std::string prose = {};
  std::vector<CodeBlock> blocks = {};
  /// Where its links and images lead, as written.
  std::vector<std::string> links = {};
  /// The name that GitHub gives each heading.
  std::set<std::string> anchors = {};
};

/// `name` is absolute, or starts at the project's root.
Page read_page(const std::filesystem::path& name);

/// The README and each page in docs/.
std::vector<Page> read_manual();

}  // namespace wakedb::testing
