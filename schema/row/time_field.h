#pragma once

#include <wakedb/row.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

/// The numbers of a field that is a `time`, which count seconds since 1970 to `places` decimals.
namespace wakedb::detail {

/// Absent if the text is no time, is more exact than that, or needs more than 64 bits.
Value parse_time_count(std::string_view text, int places);

/// Empty for a count outside the years 0 to 9999.
std::optional<std::string> time_count_text(const Value& count, int places);

}  // namespace wakedb::detail
