#include "typed_words.h"

#include <cstdlib>

#include "program/arguments.h"

namespace wakedb::program {

std::vector<TypedWord> typed_words(std::string_view line) {
  const char* home = std::getenv("HOME");
  std::vector<TypedWord> words(1);
  bool begun = false;
  char quote = 0;
  for (std::size_t place = 0; place < line.size(); ++place) {
    const char c = line[place];
    const bool redirects = c == '<' || c == '>';
    if (quote == 0 && (c == ' ' || c == '\t' || c == '\n' || redirects)) {
      // The number in 2>file is no word.
      if (redirects && begun && parse_whole_number(words.back().text)) words.pop_back();
      if (begun) words.emplace_back();
      if (redirects) words.back().redirected = true;
      begun = false;
      continue;
    }
    std::string& text = words.back().text;
    if (c == '\\' && quote != '\'') {
      if (++place < line.size()) text += line[place];
    } else if (quote != 0 ? c == quote : c == '"' || c == '\'') {
      quote = quote != 0 ? '\0' : c;
    } else if (!begun && home != nullptr && line.substr(place).starts_with("~/")) {
      text += home;
    } else {
      text += c;
    }
    begun = true;
  }
  return words;
}

}  // namespace wakedb::program
