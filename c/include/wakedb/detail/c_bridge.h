#pragma once

#include <wakedb/database.h>
#include <wakedb/wakedb_c.h>

// For a binding that is written in C++ and is built together with wakedb. It is not installed.
namespace wakedb::c {

/// It lives as long as the table.
const TableDef& definition_of(const wakedb_table* table);

/// Throws ErrorCode::misuse if the handle is closed, or was inherited through fork().
Database database_of(wakedb_db* db);

/// Whether this thread has a transaction on the database that a handle came from.
bool is_in_own_write(const void* handle);

/// Whether wakedb_free() may wait here for a writer, a sync or one of the program's functions.
bool may_wait_to_free(const void* handle);

}  // namespace wakedb::c
