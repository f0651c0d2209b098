#include "server_options.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <stdexcept>

#include "words.h"

namespace wakedb::autoscale {
namespace {

// HAProxy reads 64 words of a command, and the autoscaler's own come first.
constexpr std::size_t most_option_words = 50;

constexpr std::array<std::string_view, 5> options_for_state{"weight", "enabled", "disabled",
                                                            "agent-check", "track"};

// On HAProxy's socket, a semicolon or a newline ends a command, a backslash escapes the character
// after it, and << makes the next lines a part of the command. It knows no quotes.
bool is_special_to_haproxy(unsigned char byte) {
  return byte <= ' ' || byte == 0x7F || byte == ';' || byte == '\\' || byte == '<';
}

}  // namespace

ServerOptions::ServerOptions(std::string_view text) {
  const std::vector<std::string> words = command_words(text);
  if (words.size() > most_option_words) {
    throw std::runtime_error(
        fmt::format("it has {} words, over the limit of {}", words.size(), most_option_words));
  }
  for (const std::string& word : words) {
    if (word.empty() || std::ranges::any_of(word, is_special_to_haproxy)) {
      throw std::runtime_error(fmt::format(
          R"("{}" cannot be sent to HAProxy: a word may not be empty, or hold a space, a control )"
          R"(character, ";", "\" or "<")",
          word));
    }
    if (std::ranges::count(options_for_state, word) > 0) {
      throw std::runtime_error(fmt::format(
          "\"{}\" cannot be used, because a group's load_balancers set the weight and the state",
          word));
    }
    words_ += " " + word;
    has_health_check_ = has_health_check_ || word == "check";
  }
}

}  // namespace wakedb::autoscale
