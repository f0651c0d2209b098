#pragma once

#include <string>
#include <vector>

#include "report/plan.h"
#include "report/results.h"

namespace wakedb::bench {

/// An SVG image with a panel of bars for each subject of `targets` that was measured.
std::string svg_chart(const std::vector<Target>& targets, const Results& results,
                      const std::string& caption);

}  // namespace wakedb::bench
