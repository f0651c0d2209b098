#pragma once

#include <wakedb/log_query.h>

#include <string>
#include <vector>

#include "program/output.h"

namespace wakedb::cli {

/// Prints a transaction with those of its changes that are given: a JSON line, or for people a
/// heading and a diff.
void print_transaction(program::Output& output, const LogEntry& entry, Hide hide);

/// The members of that JSON line other than "changes", without braces.
std::string transaction_members(const LogEntry& entry);

/// What a migration changed: for people, and as the member "schema_changes" of a JSON object.
void print_schema_changes(program::Output& output, const std::vector<std::string>& sentences);
std::string schema_changes_json(const std::vector<std::string>& sentences);

}  // namespace wakedb::cli
