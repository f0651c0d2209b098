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

/// Reads any of the forms that wakedb::parse_time() lists, counting "7d ago" from `now`. Empty
/// unless the whole text is one time.
std::optional<Moment> parse_moment(
    std::string_view text,
    std::chrono::system_clock::time_point now = std::chrono::system_clock::now());

/// For a local time that the clocks skipped or showed twice, a sentence that says so and what to
/// do. Empty for any other text.
std::string doubt_about_moment(std::string_view text);

/// For messages.
inline constexpr std::string_view moment_examples =
    R"(2026-12-22T17:00:00Z, "2026-12-22 17:00", 2026-12-22 or "7d ago")";

}  // namespace wakedb::detail
