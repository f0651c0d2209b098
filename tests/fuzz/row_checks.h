#pragma once

#include <wakedb/row.h>
#include <wakedb/schema.h>

namespace wakedb::fuzz {

/// tests/data/fuzz/sample.fbs
const Schema& sample_schema();

/// Requires that the row verifies; that it can be printed, compared, redacted and keyed; that its
/// JSON reads back; and that a redacted copy does not depend on what was hidden.
void check_row(const Row& row);

}  // namespace wakedb::fuzz
