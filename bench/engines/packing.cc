#include "engines/packing.h"

#include <endian.h>

namespace wakedb::bench {
namespace {

template <typename Number>
void append_number(Number number, std::string& bytes) {
  bytes.append(reinterpret_cast<const char*>(&number), sizeof number);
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

std::uint64_t OrderedKey::number_in(std::string_view key) {
  return be64toh(take_number<std::uint64_t>(key));
}

}  // namespace wakedb::bench
