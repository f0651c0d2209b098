#include "row/utf8.h"

#include <simdjson.h>

#include <algorithm>
#include <bit>
#include <cstdint>

#include "row/row_layout.h"

namespace wakedb::detail {
namespace {

// Below this, a plain loop is quicker than a call to the vectorized validator.
constexpr std::size_t short_text_bytes = 128;

bool is_ascii(std::string_view text) {
  std::uint64_t seen = 0;
  std::size_t at = 0;
  for (; at + 8 <= text.size(); at += 8) seen |= load<std::uint64_t>(text.data() + at);
  for (; at < text.size(); ++at) seen |= static_cast<std::uint8_t>(text[at]);
  return (seen & 0x8080808080808080) == 0;
}

}  // namespace

bool is_utf8(std::string_view text) {
  if (text.size() < short_text_bytes && is_ascii(text)) return true;
  return simdjson::validate_utf8(text.data(), text.size());
}

std::size_t utf8_character_bytes(std::string_view text) {
  const auto leading_ones = std::countl_one(static_cast<std::uint8_t>(text.front()));
  const auto length = static_cast<std::size_t>(std::max(leading_ones, 1));
  return length <= 4 && length <= text.size() && is_utf8(text.substr(0, length)) ? length : 0;
}

}  // namespace wakedb::detail
