#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

/// Times as the text of RFC 3339, such as "2026-12-22T17:00:00.25Z".
namespace wakedb::detail {

/// It is in two parts, since 64 bits of nanoseconds would not reach every year.
struct Moment {
  std::chrono::sys_seconds second;
  std::chrono::nanoseconds fraction = {};
};

/// In UTC, with this many decimal places, which may be from 0 to 9.
std::string moment_text(const Moment& moment, int places);

/// Empty unless the whole text is a time with its zone.
std::optional<Moment> parse_moment(std::string_view text);

}  // namespace wakedb::detail
