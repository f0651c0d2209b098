#pragma once

#include <wakedb/log_query.h>

#include <string>
#include <vector>

namespace wakedb::inspect {

/// A transaction, with those of its changes that are given, as one object.
std::string transaction_json(const LogEntry& entry, Hide hide);
/// The members of that object other than "changes", without braces.
std::string transaction_members(const LogEntry& entry);
/// What a migration changed, as the member "schema_changes".
std::string schema_changes_json(const std::vector<std::string>& sentences);

}  // namespace wakedb::inspect
