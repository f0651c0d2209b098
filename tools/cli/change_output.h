#pragma once

#include <wakedb/log.h>

#include <string>

#include "program/output.h"

namespace wakedb::cli {

/// Appends {"table","op","key","before","after"}, with "fields" for an update.
void append_change_json(std::string& out, const Change& change, Hide hide);

/// Prints for people which row changed, and the old and new values of what differs.
void print_change(program::Output& output, const Change& change, Hide hide);

}  // namespace wakedb::cli
