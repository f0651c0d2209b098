#pragma once

#include <wakedb/database.h>

namespace wakedb::testing {

// A workload in which the whole state follows from a few counts that add up to the revision, so
// that a partial, missing or repeated transaction shows. It uses the schema of things.fbs.

/// That schema with a topic, "Task", and an index that each version replaces. It may have the
/// tables of people.h too.
Schema ledger_schema(int version = 0, bool with_people = false);
/// How many times migrate_ledger() has changed the schema.
int ledger_version(const Reader& reader);
Migration migrate_ledger(const Database& db, int version, bool with_people = false);
/// How many revisions are neither an entry, a tally nor a migration.
std::int64_t uncounted_revisions(const Reader& reader);

/// Writes the entry that comes next, whichever that is. They are numbered from 1.
void write_next_entry(WriteTxn& txn);
/// Adds an entry to a consumer's tally. Throws std::logic_error unless it is the next one.
void tally_entry(WriteTxn& txn, std::int64_t number);

/// These throw std::logic_error if the tables, an index or the log is not as it should be.
void check_ledger(const Reader& reader);
void check_entry(const Transaction& transaction);
/// Checks the present state, and all of the log that is kept.
void check_ledger(const Database& db);

}  // namespace wakedb::testing
