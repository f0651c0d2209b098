#pragma once

#include <wakedb/database.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

// Keeping a second copy of a history, record by record. Any thread may make these calls, and
// failures throw Error.
namespace wakedb {

/// The record of revision 0, which holds the first schema. Throws ErrorCode::trimmed after a trim.
std::string first_record(const Database& database);

// How a record hangs in its history, for a transport that checks what it carries. These two take
// any bytes at all, and the records of any release.

/// The Position::chain of the record's transaction.
std::uint64_t chain_of(std::string_view record);
/// That of the transaction which it was made to follow. Empty if the bytes are no record.
std::optional<std::uint64_t> previous_chain_of(const std::string& record);

/// Creates another copy of a history, at revision 0, from its first_record(). Throws as
/// Database::create() and append_record() do.
Database create_from_record(const std::string& path, std::string_view record,
                            const Options& options = {});

/// Commits the Transaction::record() that comes next in another copy of this history, as
/// Database::write_async() would. The record of a forget() is carried out before this returns. Any
/// bytes at all may be given, and are copied. A record that is refused writes nothing, and throws:
///
///   conflict            for a gap before it
///   trimmed             if some of it has expired or was erased: start the copy from a backup
///   already_exists      if the database has this very record (trimmed, if it is below the floor)
///   other_history       if it does not continue this database's chain, or does not fit its rows
///   unsupported_format  if a newer wakedb wrote it in a way that this one would misread
///   invalid_argument, limit_exceeded, unique_violation or schema_mismatch, if no commit makes it
PendingCommit append_record(const Database& database, std::string_view record);

// A replica takes its revisions from append_record() alone. Through any handle, a write that would
// change a row, the schema or the caller's index throws ErrorCode::read_only. Consumers,
// reconcilers and trims work as ever, except that a consumer which has committed together with rows
// on the primary comes with the records, and can be changed only there. What backup() and replay()
// make of a replica is no replica.

/// As create_from_record(), for a database that is a replica from its first moment.
Database create_replica(const std::string& path, std::string_view record,
                        const Options& options = {});
/// Makes a database a replica, if it is not one. Throws ErrorCode::busy if a handle has it open for
/// writing, and conflict if promote() made it writable.
void make_replica(const std::string& path, const Options& options = {});
bool is_replica(const Database& database);

}  // namespace wakedb
