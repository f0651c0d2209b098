#include "cli/manual.h"

#include <filesystem>

namespace wakedb::testing {
namespace {

struct PageParts {
  std::string prose;
  std::string shell;
};

PageParts parts_of(std::string_view path) {
  PageParts parts;
  std::string fence;
  for (std::string line : lines_of(manual_page(path))) {
    line.erase(0, line.find_first_not_of(' '));
    if (line.starts_with("```")) {
      fence = fence.empty() ? line : "";
    } else if (fence.empty()) {
      parts.prose += line + ' ';
    } else if (fence == "```sh" || (fence == "```console" && line.starts_with("$ "))) {
      if (line.starts_with("$ ")) line.erase(0, 2);
      parts.shell += line.ends_with('\\') ? line.substr(0, line.size() - 1) : line + '\n';
    }
  }
  return parts;
}

}  // namespace

Words manual_pages() {
  Words paths{"README.md"};
  for (const auto& entry : std::filesystem::directory_iterator(WAKEDB_SOURCE "/docs")) {
    if (entry.path().extension() == ".md") paths.push_back("docs" / entry.path().filename());
  }
  return paths;
}

std::string manual_page(std::string_view path) {
  return read_file(WAKEDB_SOURCE "/" + std::string(path));
}

Words shell_lines(std::string_view path) { return lines_of(parts_of(path).shell); }

Words code_spans(std::string_view path) {
  Words spans;
  bool inside = false;
  for (const char character : parts_of(path).prose) {
    if (character == '`') {
      inside = !inside;
      if (inside) spans.emplace_back();
    } else if (inside) {
      spans.back() += character;
    }
  }
  return spans;
}

Words in_shell(const std::string& directory, const std::string& script) {
  return {"/bin/bash", "-c", R"(set -e -o pipefail; PATH=${0%/*}:$PATH; cd "$1"; )" + script,
          WAKEDB_PROGRAM, directory};
}

}  // namespace wakedb::testing
