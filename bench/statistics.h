#pragma once

#include <span>
#include <vector>

namespace wakedb::bench {

struct Spread {
  double median = 0;
  double lowest = 0;
  double highest = 0;
};

/// There must be a value. The median of an even number is the mean of the middle two.
Spread spread_of(std::vector<double> values);

/// The least of the values that at least `per_mille` in a thousand do not exceed.
double percentile(std::span<const double> sorted, unsigned per_mille);

}  // namespace wakedb::bench
