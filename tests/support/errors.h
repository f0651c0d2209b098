#pragma once

#include <gtest/gtest.h>
#include <wakedb/error.h>

#include <initializer_list>
#include <string_view>

namespace wakedb::testing {

inline constexpr ErrorCode invalid = ErrorCode::invalid_argument;

/// Succeeds if `action` throws an Error with this code, whose message holds each of `words`.
template <typename Action>
::testing::AssertionResult throws(ErrorCode code, std::initializer_list<std::string_view> words,
                                  Action&& action) {
  try {
    action();
  } catch (const Error& error) {
    bool matches = error.code() == code;
    for (const std::string_view word : words) {
      matches = matches && std::string_view(error.what()).find(word) != std::string_view::npos;
    }
    if (matches) return ::testing::AssertionSuccess();
    return ::testing::AssertionFailure()
           << "it threw " << to_string(error.code()) << ": " << error.what();
  }
  return ::testing::AssertionFailure() << "it threw nothing";
}

}  // namespace wakedb::testing
