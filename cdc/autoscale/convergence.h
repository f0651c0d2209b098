#pragma once

#include <stop_token>
#include <string>
#include <vector>

#include "autoscale/autoscaler.h"
#include "group_records.h"
#include "launch_brake.h"

namespace wakedb::autoscale {

struct Progress {
  Outcome outcome;
  /// A server is on its way in or out.
  bool busy = false;
};

/// Observes, plans and executes, until there is nothing left to do but wait.
Progress converge(GroupRecords& records, const Configuration& configuration, const Clock& clock,
                  LaunchBrake& brake, std::stop_token stop);

/// The steps that converge() would begin with, in words. `records` should only pretend.
std::vector<std::string> preview(GroupRecords& records, const Configuration& configuration,
                                 const Clock& clock);

}  // namespace wakedb::autoscale
