#include "events/snapshot_batches.h"

#include <utility>

namespace wakedb::detail {

SnapshotBatches::SnapshotBatches(Snapshot snapshot, const Filter& filter)
    : snapshot_(std::move(snapshot)),
      plan_(std::make_shared<EventPlan>(snapshot_.schema(), filter)),
      tables_left_(plan_->schema().tables()) {}

MaybeBatch SnapshotBatches::advance() {
  if (!builder_.begun()) {
    builder_.begin(plan_, snapshot_);
    rows_ = 0;
    bytes_ = 0;
  }
  for (std::size_t seen = 0; seen < batch_rows; ++seen, ++cursor_) {
    const Row* found = current_row();
    if (found == nullptr) {
      builder_.mark_end_of_snapshot();
      return builder_.finish();
    }
    // The batch keeps the plan's schema alive, so that is the one that its rows must refer to.
    Row row = *found;
    row.table = &plan_->schema().tables()[found->table->ordinal];
    if (!plan_->wants(row, fields_)) continue;
    // A full batch waits for one more match, so that the last is empty only if it is the only one.
    if (rows_ >= batch_rows || bytes_ >= batch_bytes) return builder_.finish();
    builder_.add(row);
    ++rows_;
    bytes_ += row.bytes.size();
  }
  return {};
}

const Row* SnapshotBatches::current_row() {
  while (!scan_ || cursor_ == scan_->end()) {
    if (tables_left_.empty()) return nullptr;
    const TableDef& table = tables_left_.front();
    tables_left_ = tables_left_.subspan(1);
    if (!plan_->wants(table)) continue;
    scan_ = snapshot_.scan(table.name);
    cursor_ = scan_->begin();
  }
  return &*cursor_;
}

}  // namespace wakedb::detail
