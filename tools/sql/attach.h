#pragma once

#include <wakedb/database.h>

struct sqlite3;
struct sqlite3_api_routines;  // NOLINT(readability-identifier-naming): SQLite names it.

namespace wakedb::sql {

/// The entry point of an extension, which must have run once before any other call here. It gives
/// the connection the function wakedb_open(PATH [, 'reveal']), which calls attach().
int start_extension(sqlite3* connection, char** message, const sqlite3_api_routines* api);

/// Gives the connection a read-only virtual table for each table of the database, and two for its
/// log. The connection keeps the database open. Throws Error. A statement later fails with
/// SQLITE_CORRUPT_VTAB for ErrorCode::damaged, and with SQLITE_RANGE for ErrorCode::trimmed.
void attach(sqlite3* connection, const Database& database, Hide hide);

/// The declared types of columns whose text is more than text: JSON, or the digits of a number that
/// is too large for SQLite. The words TEXT and BLOB in them set the columns' affinities.
inline constexpr std::string_view json_column_type = "JSON TEXT";
inline constexpr std::string_view unsigned_column_type = "ULONG BLOB";

}  // namespace wakedb::sql
