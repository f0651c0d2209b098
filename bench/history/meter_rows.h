#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "run.h"

namespace wakedb::bench {

/// They are unique, and in no order.
std::string serial_of(std::uint64_t number);

/// The directory of a database of that many meters, which is loaded once and must not be changed.
std::string kept_meters(Run& run, std::size_t rows);

}  // namespace wakedb::bench
