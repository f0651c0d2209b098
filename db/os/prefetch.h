#pragma once

#include <algorithm>
#include <cstddef>
#include <string_view>

namespace wakedb::detail {

/// Asks the processor to fetch up to a page of bytes at once, rather than a line at a time. They
/// need not be readable.
inline void prefetch(std::string_view bytes) {
  const std::size_t size = std::min<std::size_t>(bytes.size(), 4096);
  for (std::size_t at = 0; at < size; at += 64) {
    __builtin_prefetch(bytes.data() + at);
    // Otherwise GCC drops the loop, as one that does nothing.
    asm volatile("");
  }
}

}  // namespace wakedb::detail
