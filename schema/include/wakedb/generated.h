#pragma once

#include <wakedb/detail/evolution.h>
#include <wakedb/typed.h>

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <iterator>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

/// What the headers made by wakedb_add_schema() are built on. Programs meet only VectorView and
/// Box.
namespace wakedb::generated {

static_assert(std::endian::native == std::endian::little, "rows are read in place");

using Bytes = std::span<const std::uint8_t>;

/// Scalars and structs lie within their table or vector. All else is reached by an offset.
template <typename T>
concept Scalar = std::is_arithmetic_v<T> || std::is_enum_v<T>;

/// Specialized for each struct, with its `size`, `alignment`, `load` and `store`.
template <typename T>
struct StructLayout;

template <typename T>
concept Struct = requires { StructLayout<T>::size; };

/// Specialized for each table's aggregate, with `write`.
template <typename T>
struct TableWriter;

template <typename T>
inline constexpr std::size_t inline_bytes = Scalar<T> ? sizeof(T) : sizeof(std::uint32_t);
template <Struct T>
inline constexpr std::size_t inline_bytes<T> = StructLayout<T>::size;

template <typename T>
inline constexpr std::size_t inline_alignment = inline_bytes<T>;
template <Struct T>
inline constexpr std::size_t inline_alignment<T> = StructLayout<T>::alignment;

/// Where a table or vector begins, in a row that has been verified.
struct Position {
  const char* at = nullptr;
  bool redacted = false;  ///< As Row::redacted. Every view hands it on to the views within it.
};

/// Reads the field or element that lies at `at`.
template <typename T>
T load(const char* at, [[maybe_unused]] bool redacted = false) {
  if constexpr (std::is_same_v<T, bool>) {
    return *at != 0;
  } else if constexpr (Scalar<T>) {
    T value;
    std::memcpy(&value, at, sizeof value);
    return value;
  } else if constexpr (Struct<T>) {
    return StructLayout<T>::load(at);
  } else {
    const char* target = at + load<std::uint32_t>(at);
    if constexpr (std::is_same_v<T, std::string_view> || std::is_same_v<T, Bytes>) {
      return T(reinterpret_cast<const typename T::value_type*>(target + 4),
               load<std::uint32_t>(target));
    } else {
      return T(Position{target, redacted});
    }
  }
}

template <typename T>
void store(char* at, const T& value) {
  if constexpr (Struct<T>) {
    StructLayout<T>::store(at, value);
  } else {
    std::memcpy(at, &value, sizeof value);
  }
}

/// A struct's fixed-length array lies within it, as another struct would.
template <typename T, std::size_t Length>
struct StructLayout<std::array<T, Length>> {
  static constexpr std::size_t size = Length * inline_bytes<T>;
  static constexpr std::size_t alignment = inline_alignment<T>;
  static std::array<T, Length> load(const char* at) {
    std::array<T, Length> values{};
    for (T& value : values) value = generated::load<T>(std::exchange(at, at + inline_bytes<T>));
    return values;
  }
  static void store(char* at, const std::array<T, Length>& values) {
    for (const T& value : values) generated::store(std::exchange(at, at + inline_bytes<T>), value);
  }
};

/// Where a table's field lies, or null if it is absent.
inline const char* find_field(Position table, std::size_t id) {
  const char* vtable = table.at - load<std::int32_t>(table.at);
  const std::size_t slot = 4 + 2 * id;
  if (slot >= load<std::uint16_t>(vtable)) return nullptr;
  const auto offset = load<std::uint16_t>(vtable + slot);
  return offset == 0 ? nullptr : table.at + offset;
}

template <typename T>
T field_or(Position table, std::size_t id, T fallback) {
  const char* at = find_field(table, id);
  return at == nullptr ? fallback : load<T>(at, table.redacted);
}

template <typename T>
std::optional<T> optional_field(Position table, std::size_t id) {
  const char* at = find_field(table, id);
  return at == nullptr ? std::nullopt : std::optional<T>(load<T>(at, table.redacted));
}

/// A vector field, read in place. It and its iterators live as long as the row.
template <typename T>
class VectorView {
 public:
  class iterator {
   public:
    using iterator_concept = std::forward_iterator_tag;
    using iterator_category = std::input_iterator_tag;
    using value_type = T;
    using reference = T;
    using difference_type = std::ptrdiff_t;

    iterator() = default;
    explicit iterator(Position element) : at_(element.at), redacted_(element.redacted) {}

    T operator*() const { return load<T>(at_, redacted_); }
    iterator& operator++() {
      at_ += inline_bytes<T>;
      return *this;
    }
    iterator operator++(int) {
      const iterator before = *this;
      ++*this;
      return before;
    }
    bool operator==(const iterator&) const = default;

   private:
    const char* at_ = nullptr;
    bool redacted_ = false;
  };

  VectorView() = default;
  explicit VectorView(Position vector)
      : first_(vector.at + 4), size_(load<std::uint32_t>(vector.at)), redacted_(vector.redacted) {}

  std::size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  /// `index` must be below size().
  T operator[](std::size_t index) const {
    return load<T>(first_ + index * inline_bytes<T>, redacted_);
  }
  iterator begin() const { return iterator({first_, redacted_}); }
  iterator end() const { return iterator({first_ + size_ * inline_bytes<T>, redacted_}); }

 private:
  const char* first_ = nullptr;
  std::size_t size_ = 0;
  bool redacted_ = false;
};

/// Copies what a view's field holds into an aggregate's.
template <typename T>
auto copy_of(const T& value) {
  if constexpr (std::is_same_v<T, std::string_view>) {
    return std::string(value);
  } else if constexpr (std::is_same_v<T, Bytes>) {
    return std::vector<std::uint8_t>(value.begin(), value.end());
  } else if constexpr (Scalar<T> || Struct<T>) {
    return value;
  } else {
    return value.to_value();
  }
}

template <typename T>
auto copy_of(const VectorView<T>& view) {
  std::vector<decltype(copy_of(view[0]))> values;
  values.reserve(view.size());
  for (const T element : view) values.push_back(copy_of(element));
  return values;
}

/// Leaves `target` as it is if the field is absent.
template <typename T>
void copy_field(Position table, std::size_t id, auto& target) {
  if (const char* at = find_field(table, id)) target = copy_of(load<T>(at, table.redacted));
}

/// The member that a union holds. `Numbers` are those of the variant's alternatives after the
/// first, which stands for no member, or for one that this program does not know.
template <typename Variant, std::uint8_t... Numbers>
Variant union_field(Position table, std::size_t id) {
  const auto number = field_or<std::uint8_t>(table, id - 1, 0);
  Variant member;
  const auto read = [&]<std::size_t Place>(std::in_place_index_t<Place>, std::uint8_t wanted) {
    if (number != wanted) return;
    using View = std::variant_alternative_t<Place, Variant>;
    member.template emplace<Place>(load<View>(find_field(table, id), table.redacted));
  };
  [&]<std::size_t... Places>(std::index_sequence<Places...>) {
    (read(std::in_place_index<Places + 1>, Numbers), ...);
  }(std::make_index_sequence<sizeof...(Numbers)>());
  return member;
}

/// It goes by place, since two members may be of one type.
template <std::size_t Place = 1, typename... Views>
void copy_union(const std::variant<Views...>& view, auto& target) {
  if constexpr (Place < sizeof...(Views)) {
    if (view.index() != Place) return copy_union<Place + 1>(view, target);
    target.template emplace<Place>(std::get<Place>(view).to_value());
  }
}

template <typename T>
inline constexpr bool is_vector_view = false;
template <typename T>
inline constexpr bool is_vector_view<VectorView<T>> = true;

/// What a view gives for an old field, as a value of one that is `copied_from` it.
template <typename To, typename From>
To converted(const From& from) {
  if constexpr (std::is_enum_v<From>) {
    return converted<To>(static_cast<std::underlying_type_t<From>>(from));
  } else if constexpr (Scalar<To>) {
    return static_cast<To>(from);
  } else if constexpr (is_vector_view<From>) {
    To values;
    for (const auto element : from) values.push_back(converted<typename To::value_type>(element));
    return values;
  } else if constexpr (std::is_same_v<To, std::vector<std::string>>) {
    return {converted<std::string>(from)};
  } else if constexpr (Scalar<From>) {
    return converted<To>(std::to_string(+from));
  } else {
    return To(from.begin(), from.end());
  }
}

/// Like std::optional, for a field through which a table holds itself. It copies by value.
template <typename T>
class Box {
 public:
  // These two have bodies so that they are not constexpr: Clang would need T complete too early.
  Box() noexcept {}
  ~Box() {}
  Box(std::nullopt_t) {}
  Box(T value) : held_(std::make_unique<T>(std::move(value))) {}
  Box(const Box& other) : held_(other ? std::make_unique<T>(*other) : nullptr) {}
  Box(Box&& other) noexcept : held_(std::move(other.held_)) {}
  Box& operator=(Box other) noexcept {
    held_.swap(other.held_);
    return *this;
  }

  bool has_value() const { return held_ != nullptr; }
  explicit operator bool() const { return has_value(); }
  T& operator*() { return *held_; }
  const T& operator*() const { return *held_; }
  T* operator->() { return held_.get(); }
  const T* operator->() const { return held_.get(); }
  bool operator==(const Box& other) const {
    return held_ && other.held_ ? *held_ == *other.held_ : held_ == other.held_;
  }

 private:
  std::unique_ptr<T> held_;
};

/// A string, vector or table that has been written. 0 stands for an absent one.
enum class Offset : std::uint32_t {};

/// Writes one row into a buffer that the thread reuses, so a thread may have one at a time. A
/// table's strings, vectors and tables are written first, and then its fields. Throws
/// ErrorCode::limit_exceeded for a row that is too large or too deep.
class Builder {
 public:
  explicit Builder(std::string_view table_name);

  Offset write(const std::string& text);
  Offset write(std::monostate) { return {}; }

  Offset write_unless_default(const std::string& text, std::string_view default_text) {
    return text == default_text ? Offset{} : write(text);
  }

  template <typename... Members>
  Offset write(const std::variant<Members...>& choice) {
    return std::visit([this](const auto& member) { return this->write(member); }, choice);
  }

  template <typename T>
  Offset write(const std::optional<T>& value) {
    return value ? write(*value) : Offset{};
  }

  template <typename T>
  Offset write(const Box<T>& value) {
    return value ? write(*value) : Offset{};
  }

  template <typename T>
  Offset write(const std::vector<T>& values) {
    if constexpr (Scalar<T> || Struct<T>) {
      char* at = nullptr;
      const Offset vector = add_vector(values.size(), inline_bytes<T>, inline_alignment<T>, at);
      if constexpr (Scalar<T> && !std::is_same_v<T, bool>) {
        if (!values.empty()) std::memcpy(at, values.data(), values.size() * sizeof(T));
      } else {
        for (const T& value : values) store(std::exchange(at, at + inline_bytes<T>), value);
      }
      return vector;
    } else {
      for (const T& value : values) push_element(write(value));
      return pop_elements(values.size());
    }
  }

  template <typename Record>
  Offset write(const Record& record) {
    descend();
    if constexpr (requires { record.wakedb_redacted; }) redacted_ |= record.wakedb_redacted.value;
    return TableWriter<Record>::write(*this, record);
  }

  void start_table();
  void add(std::uint16_t id, Offset offset);

  template <typename T>
  void add(std::uint16_t id, const T& value) {
    store(add_field(id, inline_bytes<T>, inline_alignment<T>), value);
  }

  template <typename T>
  void add(std::uint16_t id, const std::optional<T>& value) {
    if (value) add(id, *value);
  }

  /// Compares bits, so that -0.0 is kept beside a default of 0.0.
  template <Scalar T>
  void add_unless_default(std::uint16_t id, T value, std::uint64_t default_bits) {
    std::uint64_t bits = 0;
    std::memcpy(&bits, &value, sizeof value);
    if (bits != default_bits) add(id, value);
  }

  /// The type field of a union whose value was written as `member`.
  void add_type(std::uint16_t id, Offset member, std::uint8_t number) {
    if (member != Offset{}) add(id, number);
  }

  Offset end_table();

  /// The row's bytes, aligned to 8, valid until the thread makes its next Builder.
  std::string_view finish(Offset root);

  /// Whether any table that it has written was copied from an event's image.
  bool redacted() const { return redacted_; }

 private:
  struct State;

  // These two give zeroed space, which the caller fills before its next call.
  char* add_field(std::uint16_t id, std::size_t size, std::size_t alignment);
  Offset add_vector(std::size_t count, std::size_t size, std::size_t alignment, char*& elements);
  void push_element(Offset element);
  Offset pop_elements(std::size_t count);
  void descend();
  void check_room(std::size_t bytes) const;

  State* state_;
  std::string_view table_name_;
  std::size_t depth_ = 0;
  std::uint32_t table_start_ = 0;
  bool redacted_ = false;
};

/// The type of an index constant.
template <typename Table, typename RowView, typename KeyTuple, std::size_t Ordinal>
struct Index {
  using View = RowView;
  using Key = KeyTuple;

  static const IndexDef& index_definition() { return Table::table_definition().indexes[Ordinal]; }
};

struct FlagName {
  std::uint64_t bits;
  std::string_view name;
};

/// The names of the flags that are set, joined by spaces. What has no name is given as a number.
std::string flags_to_string(std::uint64_t bits, std::initializer_list<FlagName> names);

}  // namespace wakedb::generated

template <typename T>
inline constexpr bool std::ranges::enable_borrowed_range<wakedb::generated::VectorView<T>> = true;
