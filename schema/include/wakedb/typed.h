#pragma once

#include <wakedb/row.h>
#include <wakedb/schema.h>

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <tuple>
#include <type_traits>

/// The types of the constants in a header made by wakedb_add_schema().
namespace wakedb {

/// Names a transaction's message type: a generated constant, or text. It views the text.
struct MessageType {
  constexpr MessageType() = default;
  constexpr MessageType(std::string_view text) : name(text) {}
  constexpr MessageType(const char* text) : name(text) {}
  MessageType(const std::string& text) : name(text) {}

  std::string_view name;
};

/// A generated table constant. Its type provides:
///   View, constructed from a Row's bytes by `View::of(bytes)`;
///   Record, the aggregate for writing;
///   Key, a std::tuple of its key's types (text is string_view, bytes a span of uint8_t);
///   `static const TableDef& table_definition()`;
///   `static std::string_view encode_record(const Record&)`, valid until the thread's next call.
template <typename T>
concept TypedTable = requires(const typename T::Record& record) {
  typename T::View;
  typename T::Key;
  { T::table_definition() } -> std::same_as<const TableDef&>;
  { T::encode_record(record) } -> std::same_as<std::string_view>;
};

/// A generated index constant, a member of its table's. Its type provides View and Key as above,
/// and `static const IndexDef& index_definition()`.
template <typename T>
concept TypedIndex = requires {
  typename T::View;
  typename T::Key;
  { T::index_definition() } -> std::same_as<const IndexDef&>;
};

/// A row's generated view, together with its revisions.
template <typename View>
class Stored : public View {
 public:
  explicit Stored(const Row& row)
      : View(View::of(row.bytes)), created_(row.created), modified_(row.modified) {}

  Revision created_revision() const { return created_; }
  Revision modified_revision() const { return modified_; }

 private:
  Revision created_;
  Revision modified_;
};

namespace detail {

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

}  // namespace detail
}  // namespace wakedb
