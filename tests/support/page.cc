#include "support/page.h"

#include <cctype>
#include <stdexcept>
#include <string_view>

#include "support/files.h"

namespace wakedb::testing {
namespace {

std::string anchor_of(std::string_view heading) {
  std::string anchor;
  for (const char letter : heading.substr(heading.find(' ') + 1)) {
    const auto byte = static_cast<unsigned char>(letter);
    if (letter == ' ') anchor += '-';
    if (std::isalnum(byte) != 0 || letter == '-' || letter == '_') {
      anchor += static_cast<char>(std::tolower(byte));
    }
  }
  return anchor;
}

void add_links(std::string_view line, std::vector<std::string>& links) {
  bool in_code = false;
  for (std::size_t at = 0; at < line.size(); ++at) {
    if (line[at] == '`') in_code = !in_code;
    if (in_code || !line.substr(at).starts_with("](")) continue;
    const std::string_view rest = line.substr(at + 2);
    links.emplace_back(rest.substr(0, rest.find(')')));
  }
}

}  // namespace

const std::string& Page::first_block(std::string_view language) const {
  for (const CodeBlock& block : blocks) {
    if (block.language == language) return block.text;
  }
  throw std::runtime_error(path.string() + " has no block of " + std::string(language));
}

Page read_page(const std::filesystem::path& name) {
  const std::filesystem::path path = WAKEDB_SOURCES / name;
  Page page{.path = path, .text = read_file(path)};
  bool in_block = false;
  bool after_block = false;
  for (const std::string& line : read_lines(path)) {
    if (line.starts_with("```")) {
      if (!in_block) page.blocks.push_back({line.substr(3), "", after_block});
      in_block = !in_block;
      after_block = true;
    } else if (in_block) {
      page.blocks.back().text += line + '\n';
    } else if (!line.empty()) {
      after_block = false;
      if (line.starts_with('#')) page.anchors.insert(anchor_of(line));
      page.prose += line + ' ';
      add_links(line, page.links);
    }
  }
  if (in_block) throw std::runtime_error(path.string() + " ends within a block of code");
  return page;
}

std::vector<Page> read_manual() {
  std::vector<Page> pages{read_page("README.md")};
  for (const auto& file : std::filesystem::directory_iterator(WAKEDB_SOURCES "/docs")) {
    if (file.path().extension() == ".md") pages.push_back(read_page(file.path()));
  }
  return pages;
}

}  // namespace wakedb::testing
