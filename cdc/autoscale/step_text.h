#pragma once

#include <cstddef>
#include <string>

#include "autoscale/planner.h"

namespace wakedb::autoscale {

// What a step does and why, for the log: "delete server web-1, which is surplus".

std::string describe_creation(std::size_t servers, const Desired& desired);
std::string describe(const Step& step, const Situation& situation);

}  // namespace wakedb::autoscale
