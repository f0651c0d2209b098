#pragma once

#include <wakedb/row.h>
#include <wakedb/schema.h>

#include <string>
#include <string_view>

// The errors for a program whose schema is not the database's, which is `stored`.
namespace wakedb::detail {

/// Throws ErrorCode::schema_mismatch unless `next` can take the place of `stored`. `database` names
/// it in the message, here and below.
void check_can_follow(const Schema& stored, const Schema& next, std::string_view database);

/// Whether the database has something that `program` lacks. Throws ErrorCode::schema_mismatch if
/// neither schema could follow the other.
bool is_older(const Schema& program, const Schema& stored, std::string_view database);

/// Throws ErrorCode::schema_mismatch, listing what a migration to `program` would change.
[[noreturn]] void demand_migration(const Schema& stored, const Schema& program,
                                   std::string_view database);

/// verify_row() for a row of `stored`'s schema or a newer one, read as a row of `stored`. If only a
/// migration would make it pass, the error says so.
void verify_row_as(const Row& row, const TableDef& stored);

}  // namespace wakedb::detail
