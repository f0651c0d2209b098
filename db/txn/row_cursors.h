#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "txn/source.h"

namespace wakedb::detail {

/// The keys in `space` that a plan asks for, beyond its bookmark.
KeyRange range_of(const ScanPlan& plan, Space space);

inline Direction direction_of(const ScanPlan& plan) {
  return plan.reverse ? Direction::backward : Direction::forward;
}

/// The encoded primary key at the end of an index entry's key.
std::string_view primary_key_in(std::string_view entry_key, const IndexDef& index);

/// The row that an index entry names. Throws ErrorCode::damaged if it is missing.
Row indexed_row(const StoreView& view, const StoredTable& table, const IndexDef& index,
                std::string_view primary_key);

/// Works out from a row alone where it comes in a scan.
class ScanOrder {
 public:
  /// `plan` must outlive it.
  explicit ScanOrder(const ScanPlan& plan);

  /// The body of the first of the row's keys that the scan meets, when it is not resumed from a
  /// bookmark. Empty if it meets none.
  std::string place_of(const Row& row);
  bool comes_before(std::string_view place, std::string_view other) const {
    return plan_.reverse ? place > other : place < other;
  }
  /// Whether the scan, with its bookmark, has a row of this place.
  bool has(std::string_view place) const {
    return !place.empty() && (!plan_.bookmark || comes_before(*plan_.bookmark, place));
  }

 private:
  const ScanPlan& plan_;
  const KeyRange range_;
  IndexEntries entries_;
  std::string primary_key_;
  std::string key_;
};

/// The index of `table` that has the order of `wanted`, which may be of another schema, or null.
const IndexDef* stored_index(const StoredTable& table, const IndexDef& wanted);

std::unique_ptr<RowCursor> scan_table(StoreView view, const StoredTable& table,
                                      const ScanPlan& plan);
/// `index` is one of the table's own.
std::unique_ptr<RowCursor> scan_index(StoreView view, const StoredTable& table,
                                      const IndexDef& index, const ScanPlan& plan);
/// The same order for rows that no stored index has, by reading all of `rows` and sorting. Those of
/// `ordered`, if it is given, are in that order already, and are merged in.
std::unique_ptr<RowCursor> sort_by_index(const StoreView& view, RowCursor& rows,
                                         const ScanPlan& plan,
                                         std::unique_ptr<RowCursor> ordered = {});

}  // namespace wakedb::detail
