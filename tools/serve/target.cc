#include "serve/target.h"

#include <algorithm>
#include <charconv>

#include "program/arguments.h"

namespace wakedb::serve {
namespace {

/// Removes and returns what comes before the first `separator`, which goes too.
std::string_view take_until(std::string_view& text, char separator) {
  const std::string_view taken = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(text.size(), taken.size() + 1));
  return taken;
}

std::string decoded(std::string_view text, char plus_means) {
  std::string out;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] != '%') {
      out += text[at] == '+' ? plus_means : text[at];
      continue;
    }
    const std::string_view digits = text.substr(at + 1, 2);
    unsigned char byte = 0;
    if (digits.size() != 2 ||
        std::from_chars(digits.begin(), digits.end(), byte, 16).ptr != digits.end()) {
      throw program::UsageError("a % in the URL must be followed by two hexadecimal digits");
    }
    out += static_cast<char>(byte);
    at += 2;
  }
  return out;
}

}  // namespace

Target::Target(std::string_view text) {
  std::string_view path = take_until(text, '?');
  if (!path.starts_with('/')) throw program::UsageError("the path must begin with /");
  path.remove_prefix(1);
  do {
    segments.push_back(decoded(take_until(path, '/'), '+'));
  } while (!path.empty());

  while (!text.empty()) {
    std::string_view parameter = take_until(text, '&');
    if (parameter.empty()) continue;
    const std::string_view name = take_until(parameter, '=');
    parameters.emplace_back(decoded(name, ' '), decoded(parameter, ' '));
  }
}

}  // namespace wakedb::serve
