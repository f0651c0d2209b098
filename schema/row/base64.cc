#include "row/base64.h"

#include <array>
#include <cstddef>
#include <cstdint>

namespace wakedb::detail {
namespace {

constexpr std::string_view alphabet =
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
constexpr std::uint8_t not_a_digit = 0xFF;

constexpr auto digit_values = [] {
  std::array<std::uint8_t, 256> values{};
  values.fill(not_a_digit);
  for (std::uint8_t value = 0; value < 64; ++value) {
    values[static_cast<std::uint8_t>(alphabet[value])] = value;
  }
  return values;
}();

}  // namespace

void append_base64(std::string& out, std::string_view bytes) {
  const std::size_t start = out.size();
  out.resize(start + (bytes.size() + 2) / 3 * 4);
  char* digit = out.data() + start;
  for (std::size_t at = 0; at < bytes.size(); at += 3, digit += 4) {
    const std::size_t left = bytes.size() - at;
    const auto byte = [&](std::size_t offset) -> std::uint32_t {
      return offset < left ? static_cast<std::uint8_t>(bytes[at + offset]) : 0;
    };
    const std::uint32_t group = byte(0) << 16 | byte(1) << 8 | byte(2);
    digit[0] = alphabet[group >> 18];
    digit[1] = alphabet[group >> 12 & 63];
    digit[2] = left > 1 ? alphabet[group >> 6 & 63] : '=';
    digit[3] = left > 2 ? alphabet[group & 63] : '=';
  }
}

bool decode_base64(std::string_view text, std::string& bytes) {
  if (text.size() % 4 == 0 && text.ends_with('=')) text.remove_suffix(text.ends_with("==") ? 2 : 1);
  bytes.clear();
  std::uint32_t pending = 0;
  unsigned pending_bits = 0;
  for (const char digit : text) {
    const std::uint8_t value = digit_values[static_cast<std::uint8_t>(digit)];
    if (value == not_a_digit) return false;
    pending = pending << 6 | value;
    pending_bits += 6;
    if (pending_bits >= 8) {
      pending_bits -= 8;
      bytes += static_cast<char>(pending >> pending_bits);
    }
  }
  // Bits left over must be zero, or two texts would name the same bytes.
  return pending_bits < 6 && (pending & ((1U << pending_bits) - 1)) == 0;
}

}  // namespace wakedb::detail
