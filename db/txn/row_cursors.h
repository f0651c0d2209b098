#pragma once

#include <memory>
#include <string_view>

#include "txn/source.h"

namespace wakedb::detail {

/// The keys in `space` that a plan asks for.
KeyRange range_of(const ScanPlan& plan, Space space);

inline Direction direction_of(const ScanPlan& plan) {
  return plan.reverse ? Direction::backward : Direction::forward;
}

/// The encoded primary key at the end of an index entry's key.
std::string_view primary_key_in(std::string_view entry_key, const IndexDef& index);

std::unique_ptr<RowCursor> scan_table(StoreView view, const StoredTable& table,
                                      const ScanPlan& plan);
/// `index` is one of the table's own.
std::unique_ptr<RowCursor> scan_index(StoreView view, const StoredTable& table,
                                      const IndexDef& index, const ScanPlan& plan);
/// The same order for an index that is not stored, by reading all of `rows` and sorting.
std::unique_ptr<RowCursor> sort_by_index(const StoreView& view, RowCursor& rows,
                                         const ScanPlan& plan);

}  // namespace wakedb::detail
