#include "cli/manual.h"

#include <algorithm>

namespace wakedb::testing {

Words shell_lines(const Page& page) {
  std::string shell;
  for (const CodeBlock& block : page.blocks) {
    bool is_in_quotes = false;
    for (std::string line : lines_of(block.text)) {
      line.erase(0, line.find_first_not_of(' '));
      const bool typed = block.language == "console" && line.starts_with("$ ");
      if (!typed && block.language != "sh") continue;
      if (typed) line.erase(0, 2);
      is_in_quotes = is_in_quotes != (std::ranges::count(line, '"') % 2 == 1);
      const char end = is_in_quotes ? ' ' : '\n';
      shell += line.ends_with('\\') ? line.substr(0, line.size() - 1) : line + end;
    }
  }
  return lines_of(shell);
}

Words code_spans(const Page& page) {
  Words spans;
  bool inside = false;
  for (const char character : page.prose) {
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
