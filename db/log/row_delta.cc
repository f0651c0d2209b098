#include "log/row_delta.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "log/pack_format.h"

namespace wakedb::detail {
namespace {

/// A shorter copy saves nothing.
constexpr std::size_t least_copy_bytes = 8;

std::uint64_t word_at(const char* bytes) {
  std::uint64_t word = 0;
  std::memcpy(&word, bytes, sizeof word);
  return word;
}

/// How far `image` from `at` on agrees with `base` from `from` on. `from` may have wrapped around.
std::size_t agreement(std::string_view base, std::size_t from, std::string_view image,
                      std::size_t at) {
  if (from >= base.size()) return 0;
  const std::size_t most = std::min(base.size() - from, image.size() - at);
  std::size_t same = 0;
  for (; same + 8 <= most; same += 8) {
    const std::uint64_t difference = word_at(&base[from + same]) ^ word_at(&image[at + same]);
    if (difference != 0) return same + static_cast<std::size_t>(std::countr_zero(difference)) / 8;
  }
  while (same < most && base[from + same] == image[at + same]) ++same;
  return same;
}

}  // namespace

bool encode_delta(std::string_view base, std::string_view image, std::size_t most_bytes,
                  std::string& delta) {
  delta.clear();
  const std::size_t shift = base.size() - image.size();
  std::uint64_t copy = 0;
  std::size_t literal = 0;
  for (std::size_t at = 0; at < image.size();) {
    const std::size_t from_start = agreement(base, at, image, at);
    const std::size_t from_end = shift != 0 ? agreement(base, at + shift, image, at) : 0;
    const std::size_t bytes = std::max(from_start, from_end);
    if (bytes < least_copy_bytes) {
      at += bytes + (at + bytes < image.size() ? 1 : 0);
      if (delta.size() + (at - literal) > most_bytes) return false;
      continue;
    }
    if (at > 0) {
      append_number(delta, copy);
      append_counted(delta, image.substr(literal, at - literal));
    }
    copy = 2 * bytes + (from_end > from_start ? 1 : 0);
    literal = at += bytes;
  }
  append_number(delta, copy);
  append_counted(delta, image.substr(literal));
  return delta.size() <= most_bytes;
}

void apply_delta(std::string_view base, std::string_view delta, std::span<char> image) {
  PackBytes steps(delta);
  for (std::size_t at = 0; at < image.size();) {
    const std::uint64_t copy = steps.number();
    const std::uint64_t bytes = copy / 2;
    const std::size_t from = copy % 2 == 0 ? at : at + base.size() - image.size();
    const std::string_view literal = steps.counted();
    PackBytes::require(from <= base.size() && bytes <= base.size() - from &&
                       bytes + literal.size() <= image.size() - at);
    at += base.copy(image.data() + at, bytes, from);
    at += literal.copy(image.data() + at, literal.size());
  }
}

}  // namespace wakedb::detail
