#pragma once

#include <string>

#include "program/program.h"

namespace wakedb::program {

std::string program_help(const Program& program);
std::string command_help(const Program& program, const Command& command);

}  // namespace wakedb::program
