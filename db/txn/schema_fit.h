#pragma once

#include <wakedb/row.h>
#include <wakedb/schema.h>

#include <string>
#include <string_view>

// The errors for a program whose schema is not the database's, which is `stored`.
namespace wakedb::detail {

/// Throws ErrorCode::schema_mismatch if the two have no table in common. `database` names it in the
/// message, here and below.
void check_is_related(const Schema& stored, const Schema& given, std::string_view database);

/// Throws ErrorCode::schema_mismatch unless `next` can take the place of `stored`.
void check_can_follow(const Schema& stored, const Schema& next, bool allow_drop,
                      std::string_view database);

/// Throws ErrorCode::schema_mismatch unless a program with this schema can use the database as it
/// is.
void check_can_run(const Schema& stored, const Schema& program, std::string_view database);

/// Throws ErrorCode::schema_mismatch if a migration to `program` would take anything away that only
/// Options::allow_drop may.
void check_loses_nothing(const Schema& stored, const Schema& program, std::string_view database);

/// Throws ErrorCode::schema_mismatch for a table whose rows `program` would misread.
[[noreturn]] void refuse_misreading(const TableDef& program, const TableDef& stored);

/// Throws ErrorCode::schema_mismatch, listing what a migration to `program` would change.
[[noreturn]] void demand_migration(const Schema& stored, const Schema& program,
                                   std::string_view database);

/// verify_row() for a row of `stored`'s schema or a newer one, read as a row of `stored`. If only a
/// migration would make it pass, the error says so.
void verify_row_as(const Row& row, const TableDef& stored);

}  // namespace wakedb::detail
