#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

namespace wakedb::inspect {

/// An item of the old list and its counterpart in the new. One that was added or removed has none.
struct AlignedPair {
  std::optional<std::size_t> before;
  std::optional<std::size_t> after;
};

/// Lines up two lists, giving every item once and in order. Equal items are paired first, and then
/// those between them that look most alike. The work is bounded, so very long lists that have
/// little in common are paired by position.
std::vector<AlignedPair> align(std::span<const std::string_view> before,
                               std::span<const std::string_view> after);

/// How many bytes two texts share at the start, and then at the end of what is left.
struct SharedEnds {
  std::size_t head = 0;
  std::size_t tail = 0;
};
SharedEnds shared_ends(std::string_view left, std::string_view right);

}  // namespace wakedb::inspect
