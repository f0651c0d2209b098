#pragma once

#include <autoscale/planner.h>

#include <string>
#include <string_view>
#include <vector>

namespace wakedb::autoscale {

/// `object` must come from JsonInput. A missing, unknown or repeated member, or a value that does
/// not fit, throws ErrorCode::invalid_argument, naming it. `name` and `steps` are ignored.
Situation situation_from_json(std::string_view object);

/// `{"steps":[...]}`, on one line.
std::string steps_to_json(const std::vector<Step>& steps, const Situation& situation);

}  // namespace wakedb::autoscale
