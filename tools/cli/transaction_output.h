#pragma once

#include <wakedb/log_query.h>

#include <string>
#include <vector>

#include "program/output.h"

namespace wakedb::cli {

/// Prints a transaction with those of its changes that are given: a JSON line, or for people a
/// heading and a diff.
void print_transaction(program::Output& output, const LogEntry& entry, Hide hide);

/// "revisions 3, 7 to 9", for a list that is in order. A long one is cut short.
std::string revisions_text(const std::vector<Revision>& revisions);

/// Prints for people what a migration changed.
void print_schema_changes(program::Output& output, const std::vector<std::string>& sentences);

}  // namespace wakedb::cli
