#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

namespace wakedb::detail {

/// How much memory a fold may take. LMDB keeps each page that a transaction changes on the heap,
/// and in large tables nearly every key has a page to itself; so there a fold commits in steps.
struct FoldLimits {
  explicit FoldLimits(std::uint64_t max_unfolded_bytes)
      : small_table_bytes(10 * std::min(max_unfolded_bytes, std::uint64_t{16} << 20)),
        keys_a_step(small_table_bytes * 3 / 5 / 4096) {}

  /// Tables up to this size are folded into in one step.
  std::uint64_t small_table_bytes;
  std::size_t keys_a_step;
};

}  // namespace wakedb::detail
