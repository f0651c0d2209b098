#include "txn/row_cursors.h"

#include <fmt/format.h>
#include <wakedb/detail/evolution.h>

#include <algorithm>
#include <new>
#include <type_traits>
#include <unordered_set>

#include "txn/row_entries.h"

namespace wakedb::detail {
namespace {

class TableCursor final : public RowCursor {
 public:
  TableCursor(StoreView view, const StoredTable& table, const ScanPlan& plan)
      : table_(table), cursor_(std::move(view), range_of(plan, table.space), direction_of(plan)) {}

  bool next(Row& row) override {
    if (std::exchange(started_, true)) cursor_.advance();
    if (!cursor_.valid()) return false;
    // In place, because copying a temporary stalls the processor for a tenth of a scan's time.
    static_assert(std::is_trivially_destructible_v<Row>);
    new (&row) Row(row_of(table_, cursor_.entry()));
    return true;
  }

 private:
  const StoredTable& table_;
  StoreCursor cursor_;
  bool started_ = false;
};

class IndexCursor final : public RowCursor {
 public:
  IndexCursor(StoreView view, const StoredTable& table, const IndexDef& index, const ScanPlan& plan)
      : table_(table),
        index_(index),
        rows_may_repeat_(index.vector_field && *index.vector_field >= plan.fixed_parts),
        cursor_(std::move(view), range_of(plan, table.index_spaces[index.ordinal]),
                direction_of(plan)) {}

  bool next(Row& row) override {
    // The cursor came to its key in the call before.
    cursor_.view().checkpoint->pages().check_not_cut();
    for (; cursor_.valid(); cursor_.advance()) {
      const std::string_view primary_key = primary_key_in(cursor_.key(), index_);
      if (rows_may_repeat_ && !seen_.insert(primary_key).second) continue;
      const auto entry = cursor_.view().find_again(index_key(table_.space, {}, primary_key, key_));
      if (!entry) {
        report_damaged_tables(
            fmt::format("index \"{}\" of table \"{}\" is damaged: it names a row that is missing",
                        index_.name, table_.definition->name));
      }
      row = row_of(table_, *entry);
      cursor_.advance();
      return true;
    }
    return false;
  }

 private:
  const StoredTable& table_;
  const IndexDef& index_;
  const bool rows_may_repeat_;
  StoreCursor cursor_;
  std::unordered_set<std::string_view> seen_;
  std::string key_;
};

class SortedCursor final : public RowCursor {
 public:
  SortedCursor(const StoreView& view, RowCursor& rows, const ScanPlan& plan)
      : tables_(view.checkpoint) {
    const KeyRange range = range_of(plan, 0);
    IndexEntries entries;
    std::string primary_key;
    std::string key;
    for (Row row; rows.next(row);) {
      if (plan.older_table != nullptr) refuse_unknown_copy(row, *plan.older_table);
      primary_key.clear();
      encode_primary_key(row, primary_key);
      // A row comes at the first of its entries that the scan meets.
      std::string first;
      for (const IndexEntries::Entry& entry : entries.compute(*plan.shape.index, row.bytes)) {
        if (!range.contains(index_key(0, entry.key, primary_key, key))) continue;
        if (first.empty() || plan.reverse) first = key;
      }
      if (!first.empty()) remaining_.emplace_back(std::move(first), row);
    }
    std::ranges::sort(remaining_, [&plan](const auto& left, const auto& right) {
      return plan.reverse ? left.first < right.first : left.first > right.first;
    });
  }

  bool next(Row& row) override {
    if (remaining_.empty()) return false;
    // The row was found a while ago.
    tables_->pages().check_not_cut();
    row = remaining_.back().second;
    remaining_.pop_back();
    return true;
  }

 private:
  const std::shared_ptr<const CheckpointReader> tables_;
  std::vector<std::pair<std::string, Row>> remaining_;
};

}  // namespace

KeyRange range_of(const ScanPlan& plan, Space space) {
  KeyRange range = KeyRange::starting_with(space, plan.fixed + plan.prefix.value_or(""));
  if (plan.from) range.low = std::max(range.low, make_key(space, plan.fixed + *plan.from));
  if (plan.to) range.high = std::min(range.high, make_key(space, plan.fixed + *plan.to));
  if (plan.to && plan.shape.index != nullptr) {
    // Absent values sort first, yet are not below any bound.
    std::string absent = plan.fixed;
    encode_key_part(plan.shape, plan.fixed_parts, {}, absent);
    range.low = std::max(range.low, KeyRange::starting_with(space, absent).high);
  }
  return range;
}

std::string_view primary_key_in(std::string_view entry_key, const IndexDef& index) {
  std::string_view rest = body_of(entry_key);
  rest.remove_prefix(encoded_key_size({index.table, &index}, rest));
  return rest.substr(0, encoded_key_size({index.table}, rest));
}

std::unique_ptr<RowCursor> scan_table(StoreView view, const StoredTable& table,
                                      const ScanPlan& plan) {
  return std::make_unique<TableCursor>(std::move(view), table, plan);
}

std::unique_ptr<RowCursor> scan_index(StoreView view, const StoredTable& table,
                                      const IndexDef& index, const ScanPlan& plan) {
  return std::make_unique<IndexCursor>(std::move(view), table, index, plan);
}

std::unique_ptr<RowCursor> sort_by_index(const StoreView& view, RowCursor& rows,
                                         const ScanPlan& plan) {
  return std::make_unique<SortedCursor>(view, rows, plan);
}

std::unique_ptr<RowCursor> Source::open(const ScanPlan& plan) {
  const StoredTable& table = catalog().table(*plan.shape.table);
  if (plan.shape.index == nullptr) return scan_table(store(), table, plan);
  for (const IndexDef& index : table.definition->indexes) {
    if (&index == plan.shape.index || same_fields(index.fields, plan.shape.index->fields)) {
      return scan_index(store(), table, index, plan);
    }
  }
  // A program built with an older schema may use an index that has since been dropped.
  return sort_by_index(store(), *scan_table(store(), table, {}), plan);
}

}  // namespace wakedb::detail
