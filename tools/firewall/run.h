#pragma once

#include "program/program.h"

namespace wakedb::firewall {

program::Command run_command();

}  // namespace wakedb::firewall
