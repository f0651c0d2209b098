#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace wakedb::testing {

/// Whether any file under a directory holds `text`, as it is or inside a zstd frame.
bool is_stored_anywhere(const std::string& path, std::string_view text);

/// The sizes of all the files under a directory.
std::uint64_t bytes_under(const std::string& path);

}  // namespace wakedb::testing
