#include "row_picker.h"

#include <cmath>

namespace wakedb::bench {
namespace {

// As in YCSB.
constexpr double zipfian_exponent = 0.99;

}  // namespace

RowPicker::RowPicker(std::size_t rows, Distribution distribution)
    : distribution_(distribution), uniform_(0, static_cast<std::uint32_t>(rows - 1)) {
  if (distribution == Distribution::zipfian) {
    // Weights are taken at the middle of each step, which is at ranks 1, 2 and so on.
    zipfian_ = {rows, 0.5, static_cast<double>(rows) + 0.5,
                [](double rank) { return std::pow(rank, -zipfian_exponent); }};
  }
}

std::uint32_t RowPicker::pick(std::mt19937_64& random) {
  return distribution_ == Distribution::zipfian ? zipfian_(random) : uniform_(random);
}

}  // namespace wakedb::bench
