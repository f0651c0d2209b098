#pragma once

#include <wakedb/event.h>
#include <wakedb/snapshot.h>

#include <cstddef>
#include <memory>
#include <string_view>
#include <vector>

#include "events/batch_data.h"
#include "events/event_fields.h"

namespace wakedb::detail {

/// Makes batches, one after another, out of changes and rows that have passed the filter.
class BatchBuilder {
 public:
  /// Begins a batch that will have at most `most_events`. It shares the transaction's bytes.
  void begin(std::shared_ptr<const EventPlan> plan, const Transaction& transaction,
             std::size_t most_events);
  void add(const Change& change, std::string_view type);
  /// Tells of a change to this table, of the plan's schema, that was erased.
  void add_erased(const TableDef& table);

  /// Begins a batch that copies its rows, so that keeping it pins no pages.
  void begin(std::shared_ptr<const EventPlan> plan, const Snapshot& snapshot);
  void add(const Row& row);
  void mark_end_of_snapshot() { data_->ends_snapshot = true; }

  bool begun() const { return data_ != nullptr; }
  Batch finish() { return Batch(std::move(data_)); }

 private:
  Event& add_event(Event::Op op, std::string_view type, const Row& row);
  void redact_in_place(Row& image);
  std::string_view keep(std::string_view text);
  std::string_view copy(std::string_view bytes, std::size_t alignment);

  std::shared_ptr<BatchData> data_;
  EventFields fields_;
  std::vector<std::string_view> filter_keys_;
};

}  // namespace wakedb::detail
