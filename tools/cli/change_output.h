#pragma once

#include <wakedb/log.h>

#include "program/output.h"

namespace wakedb::cli {

/// Prints for people which row changed, and the old and new values of what differs.
void print_change(program::Output& output, const Change& change, Hide hide);

}  // namespace wakedb::cli
