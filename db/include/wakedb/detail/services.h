#pragma once

#include <wakedb/database.h>
#include <wakedb/detail/own_writes.h>

#include <exception>
#include <memory>
#include <string>
#include <string_view>

// What consumers and reconcilers need of a database, beyond its public calls. Any thread may use
// these, also after a close.
namespace wakedb::detail {

/// Counts a failure of the consumer or reconciler `name`, and tells Options::on_error.
void report_error(const Database& database, BackgroundTask task, std::string_view name,
                  const std::exception& error) noexcept;

/// Whether this thread is in a write to the database, through any handle.
bool is_in_own_write(const Database& database) noexcept;

/// As Database::write_async(), but a snapshot that this handle takes later waits for the commit,
/// and so has it. The database must be open.
PendingCommit write_ahead_of_readers(const Database& database, const TxnInfo& info,
                                     const Database::TxnFunction& function);

std::shared_ptr<OwnWrites> track_own_writes(const Database& database, std::string actor);

}  // namespace wakedb::detail
