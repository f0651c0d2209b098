#include "store/keys.h"

#include "os/bytes.h"

namespace wakedb::detail {

std::string make_key(Space space, std::string_view body) {
  std::string key;
  begin_key(key, space);
  key += body;
  finish_key(key);
  return key;
}

std::string revision_key(Space space, Revision revision) {
  return make_key(space, bytes_of(std::uint64_t{__builtin_bswap64(revision)}));
}

Revision revision_in(std::string_view key) {
  std::uint64_t big_endian = 0;
  std::memcpy(&big_endian, body_of(key).data(), sizeof big_endian);
  return __builtin_bswap64(big_endian);
}

KeyRange KeyRange::starting_with(Space space, std::string_view prefix) {
  std::string high;
  begin_key(high, space);
  high += prefix;
  // No space is 0xffff, so some byte can be raised.
  while (high.back() == '\xff') high.pop_back();
  high.back() = static_cast<char>(static_cast<std::uint8_t>(high.back()) + 1);
  finish_key(high);
  return {make_key(space, prefix), std::move(high)};
}

KeyRange KeyRange::everything() { return {make_key(0), make_key(0xffff)}; }

}  // namespace wakedb::detail
