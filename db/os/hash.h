#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace wakedb::detail {

/// XXH3, 64 bits. It detects accidents, not tampering.
std::uint64_t hash(std::string_view bytes, std::uint64_t seed = 0);

/// XXH3, 128 bits: wide enough to stand for the bytes themselves.
std::array<std::uint64_t, 2> wide_hash(std::string_view bytes, std::uint64_t seed);

/// A number that no other database has.
std::uint64_t random_id();

}  // namespace wakedb::detail
