#include "words.h"

#include <algorithm>
#include <stdexcept>

#include "program/text_parts.h"

namespace wakedb::autoscale {
namespace {

constexpr std::string_view blanks = " \t\r";

}  // namespace

std::vector<std::vector<std::string_view>> words_by_line(std::string_view text) {
  std::vector<std::vector<std::string_view>> lines;
  for (const std::string_view line : program::split(text, '\n')) {
    std::vector<std::string_view> words;
    for (std::size_t at = line.find_first_not_of(blanks); at != std::string_view::npos;) {
      const std::size_t end = std::min(line.find_first_of(blanks, at), line.size());
      words.push_back(line.substr(at, end - at));
      at = line.find_first_not_of(blanks, end);
    }
    if (!words.empty()) lines.push_back(std::move(words));
  }
  return lines;
}

std::vector<std::string> command_words(std::string_view command) {
  std::vector<std::string> words;
  bool in_word = false;
  char quote = 0;
  for (std::size_t at = 0; at < command.size(); ++at) {
    char letter = command[at];
    // A command that was pasted from a page may have no-break spaces between its words.
    if (quote == 0 && command.substr(at, 2) == "\xC2\xA0") {
      letter = ' ';
      ++at;
    }
    if (quote == 0 && blanks.find(letter) != std::string_view::npos) {
      in_word = false;
      continue;
    }
    if (!in_word) words.emplace_back();
    in_word = true;
    if (letter == quote) {
      quote = 0;
    } else if (quote == 0 && (letter == '"' || letter == '\'')) {
      quote = letter;
    } else {
      words.back() += letter;
    }
  }
  if (quote != 0) throw std::runtime_error("a quote is not closed");
  return words;
}

}  // namespace wakedb::autoscale
