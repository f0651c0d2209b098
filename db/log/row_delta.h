#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

// One image of a row as its difference from another. A FlatBuffer is built from its end, so when a
// field changes its length, what comes before it keeps its distance from the start, and what comes
// after it that from the end. A difference copies in either way, and spells out the rest:
//
//     { 2 * bytes to copy + (1 if counted from the end), literal bytes with their length }...
namespace wakedb::detail {

/// Makes `delta` the difference. False if that would take more than `most_bytes`.
bool encode_delta(std::string_view base, std::string_view image, std::size_t most_bytes,
                  std::string& delta);

/// Fills `image`, which has the right size. Throws BadPackBytes.
void apply_delta(std::string_view base, std::string_view delta, std::span<char> image);

}  // namespace wakedb::detail
