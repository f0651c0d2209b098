#pragma once

#include <wakedb/scan.h>
#include <wakedb/snapshot.h>
#include <wakedb/subscription.h>

#include <cstddef>
#include <memory>
#include <optional>
#include <span>

#include "events/batch_builder.h"
#include "events/event_plan.h"
#include "events/filter.h"

namespace wakedb::detail {

/// Gives a snapshot's matching rows as events, in batches of a bounded size.
class SnapshotBatches {
 public:
  /// A batch closes when it reaches either of these.
  static constexpr std::size_t batch_rows = 1000;
  static constexpr std::size_t batch_bytes = std::size_t{1} << 20;

  SnapshotBatches(Snapshot snapshot, const Filter& filter);
  SnapshotBatches(const SnapshotBatches&) = delete;
  SnapshotBatches& operator=(const SnapshotBatches&) = delete;

  /// Looks at up to `batch_rows` more rows, and gives a batch if that completes one. Not to be
  /// called after the batch that ends the snapshot, or after it has thrown.
  MaybeBatch advance();

 private:
  /// The row to look at next, going on to the next wanted table if need be. Null at the end.
  const Row* current_row();

  Snapshot snapshot_;
  std::shared_ptr<const EventPlan> plan_;
  std::span<const TableDef> tables_left_;
  std::optional<Scan> scan_;
  Scan::iterator cursor_;

  EventFields fields_;
  BatchBuilder builder_;
  std::size_t rows_ = 0;
  std::size_t bytes_ = 0;
};

}  // namespace wakedb::detail
