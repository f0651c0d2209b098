#pragma once

#include <wakedb/migration.h>

#include "txn/engine.h"

namespace wakedb::detail {

/// See Database::migrate.
Migration migrate(Engine& engine, const Schema& schema, const MigrationOptions& options);

/// Checks that a program with this schema can use the database, migrating it if the options ask
/// for that and the schema is newer. Throws ErrorCode::schema_mismatch if not.
void admit_program(Engine& engine, const Schema& schema, const Options& options);

}  // namespace wakedb::detail
