#pragma once

#include <wakedb/error.h>

#include <algorithm>
#include <initializer_list>
#include <source_location>
#include <string>
#include <string_view>

namespace wakedb::fuzz {

/// Each target defines this. It gives `input` to a parser, checks all that must hold of the
/// outcome, and returns whether the parser accepted it. An exception that escapes is a finding.
bool try_input(std::string_view input);

/// Reports a finding, and aborts, unless `holds`.
void require(bool holds, std::source_location where = std::source_location::current());
void require_same(std::string_view left, std::string_view right,
                  std::source_location where = std::source_location::current());

using Codes = std::initializer_list<ErrorCode>;
inline constexpr Codes bad_input = {ErrorCode::invalid_argument, ErrorCode::limit_exceeded};

/// The message of the Error that `action` throws, or nothing. One with another code escapes.
template <typename Action>
std::string refusal_of(const Action& action, Codes codes = bad_input) {
  try {
    action();
    return {};
  } catch (const Error& error) {
    if (std::ranges::find(codes, error.code()) == codes.end() || *error.what() == '\0') throw;
    return error.what();
  }
}

template <typename Action>
bool accepts(Codes refusals, const Action& action) {
  return refusal_of(action, refusals).empty();
}

template <typename Action>
bool accepts(const Action& action) {
  return accepts(bad_input, action);
}

/// Removes the text up to the first `separator` from `rest`, and returns it.
std::string_view take_until(std::string_view& rest, char separator);

}  // namespace wakedb::fuzz
