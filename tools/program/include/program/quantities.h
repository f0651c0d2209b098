#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace wakedb::program {

/// Reads "90", "250ms", "1.5s", "15m", "12h", "7d" or "2w". A bare number is seconds. Empty if it
/// is none.
std::optional<std::chrono::milliseconds> parse_duration(std::string_view text);
/// In the largest unit that divides it: "7d", "90s".
std::string duration_text(std::chrono::seconds duration);

/// Reads "4096", "500MB" or "1.5GiB". K, M, G and T alone are the binary units. Empty if it is
/// none.
std::optional<std::uint64_t> parse_size(std::string_view text);
/// "512 B", "1.5 MiB"
std::string size_text(std::uint64_t bytes);

/// "1 row", "2 rows"
std::string counted(std::size_t count, std::string_view noun);

}  // namespace wakedb::program
