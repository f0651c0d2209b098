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

/// `key` is room to make the row's key in.
Row row_named(const StoreView& view, const StoredTable& table, const IndexDef& index,
              std::string_view primary_key, std::string& key) {
  const auto entry = view.find_again(index_key(table.space, {}, primary_key, key));
  if (!entry) {
    report_damaged_tables(
        fmt::format(R"(secondary index "{}" of table "{}" is damaged: it names a missing row)",
                    index.name, table.definition->name));
  }
  return row_of(table, *entry);
}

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
                direction_of(plan)) {
    if (rows_may_repeat_ && plan.bookmark) resumed_.emplace(plan_ = plan);
  }

  bool next(Row& row) override {
    // The cursor came to its key in the call before.
    cursor_.view().checkpoint->pages().check_not_cut();
    for (; cursor_.valid(); cursor_.advance()) {
      const std::string_view primary_key = primary_key_in(cursor_.key(), index_);
      if (rows_may_repeat_ && !seen_.insert(primary_key).second) continue;
      row = row_named(cursor_.view(), table_, index_, primary_key, key_);
      // Another of its entries may have put it on an earlier page.
      if (resumed_ && !resumed_->has(resumed_->place_of(row))) continue;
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
  ScanPlan plan_;
  std::optional<ScanOrder> resumed_;
};

class SortedCursor final : public RowCursor {
 public:
  SortedCursor(const StoreView& view, RowCursor& rows, ScanPlan plan,
               std::unique_ptr<RowCursor> ordered)
      : tables_(view.checkpoint), plan_(std::move(plan)), ordered_(std::move(ordered)) {
    for (Row row; rows.next(row);) {
      if (plan_.older_table != nullptr) refuse_unknown_copy(row, *plan_.older_table);
      std::string place = order_.place_of(row);
      if (order_.has(place)) remaining_.push_back({std::move(place), row});
    }
    std::ranges::sort(remaining_, [this](const Placed& left, const Placed& right) {
      return order_.comes_before(right.place, left.place);
    });
  }

  bool next(Row& row) override {
    if (ordered_ && !waiting_ && ordered_->next(row)) {
      waiting_ = {remaining_.empty() ? "" : order_.place_of(row), row};
    }
    // The row may have been found a while ago.
    tables_->pages().check_not_cut();
    if (waiting_ &&
        (remaining_.empty() || order_.comes_before(waiting_->place, remaining_.back().place))) {
      row = waiting_->row;
      waiting_.reset();
      return true;
    }
    if (!waiting_) ordered_.reset();
    if (remaining_.empty()) return false;
    row = remaining_.back().row;
    remaining_.pop_back();
    return true;
  }

 private:
  struct Placed {
    std::string place;
    Row row;
  };

  const std::shared_ptr<const CheckpointReader> tables_;
  const ScanPlan plan_;
  ScanOrder order_{plan_};
  /// The next to come is last.
  std::vector<Placed> remaining_;
  std::unique_ptr<RowCursor> ordered_;
  /// The next row of `ordered_`.
  std::optional<Placed> waiting_;
};

KeyRange range_within_bounds(const ScanPlan& plan, Space space) {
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

}  // namespace

KeyRange range_of(const ScanPlan& plan, Space space) {
  KeyRange range = range_within_bounds(plan, space);
  if (!plan.bookmark) return range;
  if (plan.reverse) {
    range.high = std::min(range.high, make_key(space, *plan.bookmark));
  } else {
    // One more zero would be lost in the padding, so the next possible key has a word of them.
    range.low = std::max(range.low, make_key(space, *plan.bookmark).append(8, '\0'));
  }
  return range;
}

Row indexed_row(const StoreView& view, const StoredTable& table, const IndexDef& index,
                std::string_view primary_key) {
  std::string key;
  return row_named(view, table, index, primary_key, key);
}

ScanOrder::ScanOrder(const ScanPlan& plan) : plan_(plan), range_(range_within_bounds(plan, 0)) {}

std::string ScanOrder::place_of(const Row& row) {
  primary_key_.clear();
  encode_primary_key(row, primary_key_);
  if (plan_.shape.index == nullptr) return primary_key_;
  std::string first;
  for (const IndexEntries::Entry& entry : entries_.compute(*plan_.shape.index, row.bytes)) {
    if (!range_.contains(index_key(0, entry.key, primary_key_, key_))) continue;
    if (first.empty() || plan_.reverse) first = body_of(key_);
  }
  return first;
}

const IndexDef* stored_index(const StoredTable& table, const IndexDef& wanted) {
  if (table.dropped_at != 0) return nullptr;
  for (const IndexDef& index : table.definition->indexes) {
    if (&index == &wanted || same_fields(index.fields, wanted.fields)) return &index;
  }
  return nullptr;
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
                                         const ScanPlan& plan, std::unique_ptr<RowCursor> ordered) {
  return std::make_unique<SortedCursor>(view, rows, plan, std::move(ordered));
}

std::unique_ptr<RowCursor> Source::open(const ScanPlan& plan) {
  const StoredTable& table = catalog().table(*plan.shape.table);
  if (plan.shape.index == nullptr) return scan_table(store(), table, plan);
  if (const IndexDef* index = stored_index(table, *plan.shape.index)) {
    return scan_index(store(), table, *index, plan);
  }
  // A program built with an older schema may use an index that has since been dropped.
  return sort_by_index(store(), *scan_table(store(), table, {}), plan);
}

}  // namespace wakedb::detail
