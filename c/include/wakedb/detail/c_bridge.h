#pragma once

#include <wakedb/database.h>
#include <wakedb/wakedb_c.h>

// For a binding that is written in C++ and is built together with wakedb. It is not installed.
namespace wakedb::c {

/// It lives as long as the table.
const TableDef& definition_of(const wakedb_table* table);

/// Throws ErrorCode::misuse if the handle is closed, or was inherited through fork().
Database database_of(wakedb_db* db);

}  // namespace wakedb::c
