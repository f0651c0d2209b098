#pragma once

#include <wakedb/database.h>

#include <filesystem>
#include <string_view>

namespace agent {

/// Makes `directory` hold a file for each desired setting and nothing else, and records them as the
/// actual state. Prints each setting that failed, and returns whether none did.
bool apply(const wakedb::Database& db, const std::filesystem::path& directory);

/// Puts the desired state back as it was at `revision`, in a new transaction.
wakedb::Commit restore(const wakedb::Database& db, wakedb::Revision revision,
                       std::string_view actor, std::string_view reason);

/// Prints who changed a setting, when and why, and what it was before and after.
void print_audit(const wakedb::Database& db, std::string_view name);

}  // namespace agent
