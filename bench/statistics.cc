#include "statistics.h"

#include <algorithm>

namespace wakedb::bench {

Spread spread_of(std::vector<double> values) {
  std::ranges::sort(values);
  const std::size_t count = values.size();
  return {(values[(count - 1) / 2] + values[count / 2]) / 2, values.front(), values.back()};
}

double percentile(std::span<const double> sorted, unsigned per_mille) {
  const std::size_t rank = (sorted.size() * per_mille + 999) / 1000;
  return sorted[std::max<std::size_t>(rank, 1) - 1];
}

}  // namespace wakedb::bench
