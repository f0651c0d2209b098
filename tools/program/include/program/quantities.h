#pragma once

#include <wakedb/detail/quantities.h>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace wakedb::program {

using detail::duration_text;
using detail::lacks_unit;
using detail::parse_age;
using detail::parse_duration;

/// Reads "4096", "500MB" or "1.5GiB". K, M, G and T alone are the binary units. Empty if it is
/// none.
std::optional<std::uint64_t> parse_size(std::string_view text);
/// "512 B", "1.5 MiB"
std::string size_text(std::uint64_t bytes);

/// "1 row", "2 rows"
std::string counted(std::size_t count, std::string_view noun);

}  // namespace wakedb::program
