#pragma once

#include <cstdint>

namespace wakedb::testing {

/// The seed for a randomized test: WAKEDB_SEED, or else a fixed one. It is printed.
std::uint64_t seed();

/// `quick`, or `thorough` when WAKEDB_LONG is set.
int rounds(int quick, int thorough);

}  // namespace wakedb::testing
