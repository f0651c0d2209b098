#pragma once

#include "commands.h"

namespace wakedb::cli {

/// `log --consumer NAME`: prints the log from that name's position, and moves it past what has
/// arrived.
void print_log_as_consumer(const Arguments& arguments, Output& output);

}  // namespace wakedb::cli
