#pragma once

#include <wakedb/database.h>

#include <optional>
#include <string>

#include "program/arguments.h"

// What the commands say of history that has expired or was erased.
namespace wakedb::cli {

/// The revision through which the table's changes have expired, if the log reaches further back.
std::optional<Revision> expired_through(const Snapshot& now, const TableDef& table);

/// `table "beats" keeps 1h of history, and its changes through revision 7 have expired`
std::string expiry_text(const Snapshot& now, const TableDef& table);

/// Transactions that have expired leave no line in `log`, so a --table would pass for a quiet one.
/// This says how far each has expired, or throws ErrorCode::trimmed if --after asked for more.
void report_expired_changes(const Database& database, const program::Arguments& arguments,
                            Revision after);

/// Warns that the state at this revision may lack erased rows. Empty if no erasure came after it.
std::string erasure_text(const Database& database, Revision state);

/// `at revision 7: run ...`
std::string unfinished_erasure_text(Revision revision);

}  // namespace wakedb::cli
