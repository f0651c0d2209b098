#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

#include "item.h"

/// How the key-value stores lay out rows, index entries and changes: fixed fields, read in place.
namespace wakedb::bench {

/// A row's value is its owner, its version and its payload. It replaces what `value` held.
void pack_value(const Item& item, std::string& value);

inline Item unpack_item(std::string_view key, std::string_view value) {
  std::array<std::uint64_t, 2> numbers{};
  const std::string_view payload = value.substr(sizeof numbers);
  std::memcpy(numbers.data(), value.data(), sizeof numbers);
  return {key, numbers[0], numbers[1], payload};
}

/// Keys that sort by a number: an index entry's owner, or a place in the log.
class OrderedKey {
 public:
  /// `item_key` follows the number in an index entry.
  explicit OrderedKey(std::uint64_t number, std::string_view item_key = {});

  static std::uint64_t number_in(std::string_view key);
  static std::string_view item_key_in(std::string_view key) {
    return key.substr(sizeof(std::uint64_t));
  }

  std::string_view bytes() const { return {bytes_.data(), size_}; }

 private:
  std::array<char, sizeof(std::uint64_t) + sizeof(ItemKey)> bytes_;
  std::size_t size_;
};

/// Adds a row's key and both values to a log record. `before` is empty for an insert.
void append_change(std::string_view key, std::string_view before, std::string_view after,
                   std::string& record);

/// Cuts `size` bytes off the front of `rest`. Throws std::out_of_range if it has fewer.
inline std::string_view take(std::size_t size, std::string_view& rest) {
  const std::string_view front = rest.substr(0, size);
  rest = rest.substr(size);
  return front;
}

template <typename Number>
Number take_number(std::string_view& rest) {
  Number number = 0;
  std::memcpy(&number, take(sizeof number, rest).data(), sizeof number);
  return number;
}

/// Calls `visit` with both images of each change in a log record of updates.
template <typename Visit>
void for_each_packed_update(std::string_view record, const Visit& visit) {
  const auto take_item = [&](std::string_view key) {
    const auto size = take_number<std::uint32_t>(record);
    return unpack_item(key, take(size, record));
  };
  while (!record.empty()) {
    const std::string_view key = take(sizeof(ItemKey), record);
    const Item before = take_item(key);
    visit(before, take_item(key));
  }
}

}  // namespace wakedb::bench
