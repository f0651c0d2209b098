#pragma once

#include <cstddef>
#include <cstdint>
#include <random>

#include "settings.h"

namespace wakedb::bench {

/// Draws row numbers. Keys are random, so the popular rows of a Zipfian draw lie scattered.
class RowPicker {
 public:
  RowPicker(std::size_t rows, Distribution distribution);

  std::uint32_t pick(std::mt19937_64& random);

 private:
  Distribution distribution_;
  std::uniform_int_distribution<std::uint32_t> uniform_;
  std::discrete_distribution<std::uint32_t> zipfian_;
};

}  // namespace wakedb::bench
