#pragma once

#include <wakedb/database.h>

namespace wakedb::testing {

// A workload in which the whole state follows from the revision alone, so that a partial, missing
// or repeated transaction shows. It uses the schema of things.fbs.

/// Writes the transaction that comes next, whichever that is.
void write_next_entry(WriteTxn& txn);

/// These throw std::logic_error if the tables, an index or the log is not as it should be.
void check_ledger(const Reader& reader);
void check_entry(const Transaction& transaction);
/// Checks the present state, and all of the log that is kept.
void check_ledger(const Database& db);

}  // namespace wakedb::testing
