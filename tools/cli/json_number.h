#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace wakedb::cli {

/// The whole number that a JSON value is, if any. Some writers put 64-bit numbers in quotes, to
/// keep them exact, and some write 5 as 5.0, so those count too.
std::optional<std::uint64_t> json_whole_number(std::string_view value);

}  // namespace wakedb::cli
