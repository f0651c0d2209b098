#pragma once

#include <wakedb/clock.h>

#include <optional>
#include <string>
#include <string_view>

namespace wakedb::cli {

/// "2026-12-25T10:00:00.000000Z"
std::string time_text(Time time);

/// Reads an RFC 3339 time, dropping what is finer than a microsecond. Empty if it is not one.
std::optional<Time> parse_time(std::string_view text);

}  // namespace wakedb::cli
