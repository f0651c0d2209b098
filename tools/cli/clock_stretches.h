#pragma once

#include <wakedb/stats.h>

#include <string>
#include <vector>

namespace wakedb::cli {

/// The member "clock_stretches" after a comma, or nothing if there are none.
std::string stretches_json(const std::vector<ClockStretch>& stretches);

/// "revisions 2 to 5, from TIME to TIME".
std::string stretch_text(const ClockStretch& stretch);

}  // namespace wakedb::cli
