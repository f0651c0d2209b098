#pragma once

#include <bit>
#include <cstdint>
#include <string_view>
#include <type_traits>

namespace wakedb::detail {

static_assert(std::endian::native == std::endian::little, "the disk format is little-endian");

/// The bytes of a structure that is stored as it is.
template <typename T>
std::string_view bytes_of(const T& value) {
  static_assert(std::has_unique_object_representations_v<T>, "padding would reach the disk");
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

/// The inverse.
template <typename T>
T from_bytes(std::string_view bytes) {
  T value{};
  bytes.copy(reinterpret_cast<char*>(&value), sizeof value);
  return value;
}

/// Everything stored is aligned to 8 bytes.
constexpr std::uint64_t padded(std::uint64_t bytes) { return (bytes + 7) & ~std::uint64_t{7}; }

}  // namespace wakedb::detail
