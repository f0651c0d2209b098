#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

#include "contents.h"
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

  std::string_view bytes() const { return {bytes_.data(), size_}; }

 private:
  std::array<char, sizeof(std::uint64_t) + sizeof(ItemKey)> bytes_;
  std::size_t size_;
};

/// Adds a row's key and both values to a log record. `before` is empty for an insert.
void append_change(std::string_view key, std::string_view before, std::string_view after,
                   std::string& record);

void add_packed_index_entry(std::string_view entry, Contents& contents);
void add_packed_changes(std::string_view record, Contents& contents);

}  // namespace wakedb::bench
