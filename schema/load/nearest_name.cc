#include "load/nearest_name.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <utility>

namespace wakedb {
namespace {

// Bounds the work, and the message, that a huge unknown name can cause.
constexpr std::size_t significant_bytes = 128;

char lower(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c; }

std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> costs(to.size() + 1);
  std::iota(costs.begin(), costs.end(), std::size_t{0});
  for (const char letter : from) {
    std::size_t diagonal = costs[0]++;
    for (std::size_t i = 0; i < to.size(); ++i) {
      const std::size_t replaced = diagonal + (lower(letter) == lower(to[i]) ? 0 : 1);
      diagonal = std::exchange(costs[i + 1], std::min({replaced, costs[i] + 1, costs[i + 1] + 1}));
    }
  }
  return costs.back();
}

std::string_view nearest_name(std::string_view wanted, std::span<const std::string_view> names) {
  std::string_view nearest;
  std::size_t least = SIZE_MAX;
  for (const std::string_view name : names) {
    const std::size_t distance = edit_distance(wanted.substr(0, significant_bytes), name);
    if (distance < least) {
      least = distance;
      nearest = name;
    }
  }
  return nearest;
}

}  // namespace

std::string nearest_name_hint(std::string_view wanted, std::span<const std::string_view> names) {
  return names.empty() ? "" : "; the nearest is " + quoted_name(nearest_name(wanted, names));
}

std::string quoted_name(std::string_view name) {
  std::size_t shown = std::min(name.size(), significant_bytes);
  while (shown > 0 && shown < name.size() && (name[shown] & 0xc0) == 0x80) --shown;
  std::string out = "\"";
  for (const char c : name.substr(0, shown)) {
    const auto byte = static_cast<unsigned char>(c);
    if (byte < 0x20 || byte == 0x7f) {
      out += fmt::format("\\x{:02x}", byte);
    } else if (out.back() == '\xc2' && byte >= 0x80 && byte < 0xa0) {
      out.pop_back();
      out += fmt::format("\\u{:04x}", byte);
    } else {
      out += c;
    }
  }
  return out + (shown < name.size() ? "...\"" : "\"");
}

}  // namespace wakedb
