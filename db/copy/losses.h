#pragma once

#include <wakedb/admin.h>

#include <optional>
#include <string_view>

#include "txn/catalog.h"

// Puts what a repair could not save into words.
namespace wakedb::detail {

/// Whether a range from salvage_tables() stands for one key, which is its `low`.
bool is_single_key(const KeyRange& range);

/// The rows of `table` in `range`, named by the rows of `saved` on either side of it.
Loss lost_rows(const CheckpointReader& saved, const StoredTable& table, const KeyRange& range);
Loss lost_row(const Row& row, std::string_view cause);
Loss lost_bookkeeping();
/// Without `last`, the damage is at the end of the log.
Loss lost_transactions(Revision first, std::optional<Revision> last);

}  // namespace wakedb::detail
