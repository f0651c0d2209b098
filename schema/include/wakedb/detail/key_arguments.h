#pragma once

#include <wakedb/row.h>

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>

/// Which C++ arguments may stand for the key of a generated table or index.
namespace wakedb::detail {

template <typename T>
concept Integer = std::integral<T> && !std::same_as<T, bool> && !std::same_as<T, char>;

template <typename T>
concept Text = std::convertible_to<const T&, std::string_view> && !std::is_null_pointer_v<T>;

using ByteSpan = std::span<const std::uint8_t>;

/// An argument that may stand for a key part, without C++'s lossy conversions.
template <typename Argument, typename Part>
concept KeyPart =
    std::same_as<Argument, Part> || (Integer<Part> && Integer<Argument>) ||
    (std::floating_point<Part> && (std::floating_point<Argument> || Integer<Argument>)) ||
    (std::same_as<Part, std::string_view> && Text<Argument>) ||
    (std::same_as<Part, ByteSpan> &&
     (Text<Argument> || std::convertible_to<const Argument&, ByteSpan>));

template <typename Key, std::size_t First, typename... Arguments>
inline constexpr bool fits_key = true;

template <typename Key, std::size_t First, typename Argument, typename... Rest>
inline constexpr bool fits_key<Key, First, Argument, Rest...> = requires {
  requires First < std::tuple_size_v<Key>;
  requires KeyPart<Argument, std::tuple_element_t<First, Key>>;
  requires fits_key<Key, First + 1, Rest...>;
};

/// The arguments are the first parts of the key of a table or index.
template <typename Source, typename... Arguments>
concept LeadingKey = fits_key<typename Source::Key, 0, Arguments...>;

template <typename Source, typename... Arguments>
concept WholeKey = LeadingKey<Source, Arguments...> &&
                   sizeof...(Arguments) == std::tuple_size_v<typename Source::Key>;

template <typename Source, typename Arguments, std::size_t... Part>
constexpr bool begins_with_key(std::index_sequence<Part...>) {
  return WholeKey<Source, std::remove_cvref_t<std::tuple_element_t<Part, Arguments>>...>;
}

/// The arguments are a whole key, and one more.
template <typename Source, typename... Arguments>
concept WholeKeyThenFunction =
    (sizeof...(Arguments) > 1) && begins_with_key<Source, std::tuple<Arguments...>>(
                                      std::make_index_sequence<sizeof...(Arguments) - 1>());

template <typename Argument>
Value key_value(const Argument& argument) {
  if constexpr (Text<Argument>) {
    return std::string_view(argument);
  } else if constexpr (std::convertible_to<const Argument&, ByteSpan>) {
    return ByteSpan(argument);
  } else {
    return argument;
  }
}

template <typename... Arguments>
std::array<Value, sizeof...(Arguments)> key_parts(const Arguments&... arguments) {
  return {key_value(arguments)...};
}

}  // namespace wakedb::detail
