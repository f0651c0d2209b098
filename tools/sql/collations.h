#pragma once

#include <memory>

#include "sql/session.h"
#include "sql/sqlite_api.h"

namespace wakedb::sql {

/// Orders the digits of large numbers by their value.
inline constexpr const char* digits_collation = "wakedb_digits";
/// Orders times by the moment that they stand for, however they are written, and before other text.
inline constexpr const char* time_collation = "wakedb_time";

void add_collations(sqlite3* connection, const std::shared_ptr<Session>& session);

}  // namespace wakedb::sql
