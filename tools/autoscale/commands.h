#pragma once

#include "program/program.h"

namespace wakedb::autoscale {

program::Command plan_command();
program::Command run_command();

}  // namespace wakedb::autoscale
