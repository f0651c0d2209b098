#include "engines/packing.h"

#include <endian.h>

namespace wakedb::bench {
namespace {

template <typename Number>
void append_number(Number number, std::string& bytes) {
  bytes.append(reinterpret_cast<const char*>(&number), sizeof number);
}

/// Cuts `size` bytes off the front of `rest`. Throws std::out_of_range if it has fewer.
std::string_view take(std::size_t size, std::string_view& rest) {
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

std::string_view take_value(std::string_view& rest) {
  const auto size = take_number<std::uint32_t>(rest);
  return take(size, rest);
}

}  // namespace

void pack_value(const Item& item, std::string& value) {
  value.clear();
  append_number(item.owner, value);
  append_number(item.version, value);
  value += item.payload;
}

OrderedKey::OrderedKey(std::uint64_t number, std::string_view item_key) {
  const std::uint64_t big_endian = htobe64(number);
  std::memcpy(bytes_.data(), &big_endian, sizeof big_endian);
  size_ = sizeof big_endian + item_key.copy(bytes_.data() + sizeof big_endian, sizeof(ItemKey));
}

void append_change(std::string_view key, std::string_view before, std::string_view after,
                   std::string& record) {
  record += key;
  for (const std::string_view value : {before, after}) {
    append_number(static_cast<std::uint32_t>(value.size()), record);
    record += value;
  }
}

void add_packed_index_entry(std::string_view entry, Contents& contents) {
  const auto big_endian = take_number<std::uint64_t>(entry);
  contents.add_index_entry(be64toh(big_endian), entry);
}

void add_packed_changes(std::string_view record, Contents& contents) {
  while (!record.empty()) {
    const std::string_view key = take(sizeof(ItemKey), record);
    const std::string_view before = take_value(record);
    const std::string_view after = take_value(record);
    contents.add_change(before.empty() ? std::nullopt : std::optional(unpack_item(key, before)),
                        unpack_item(key, after));
  }
}

}  // namespace wakedb::bench
