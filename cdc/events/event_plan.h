#pragma once

#include <wakedb/log.h>
#include <wakedb/schema.h>

#include <array>
#include <atomic>
#include <cstddef>
#include <mutex>
#include <string_view>
#include <vector>

#include "events/event_fields.h"
#include "events/filter.h"

namespace wakedb::detail {

/// The event type for each kind of change in one transaction. Empty where no event is wanted.
struct EventTypes {
  std::array<std::string_view, 3> by_op;

  std::string_view of(Change::Op op) const { return by_op[static_cast<std::size_t>(op)]; }
  bool none() const { return by_op[0].empty() && by_op[1].empty() && by_op[2].empty(); }
};

/// A filter worked out for one schema, so that judging a change compares no table or topic names
/// and builds no payload. Batches share it, which keeps their schema alive. Any thread may use it.
class EventPlan {
 public:
  EventPlan(Schema schema, Filter filter);

  const Schema& schema() const { return schema_; }

  /// The result may view `message_type`.
  EventTypes types_of(std::string_view message_type) const;

  // Tables and rows must be of schema().
  bool wants(const TableDef& table) const { return !keys_[table.ordinal].empty(); }
  bool wants(const Row& row, EventFields& fields) const;
  bool wants(const Change& change, EventFields& fields) const;

  /// Throws ErrorCode::schema_mismatch unless the views of this generated table can read rows of
  /// schema(): one of the two schemas must be able to follow the other.
  void check_readable_as(const TableDef& generated) const {
    if (generated.owner != last_readable_.load(std::memory_order_relaxed)) {
      compare_schemas(generated);
    }
  }

 private:
  EventTypes wanted_among(EventTypes types) const;
  void compare_schemas(const TableDef& generated) const;

  Schema schema_;
  Filter filter_;
  std::vector<NameSet> keys_;           // By table ordinal.
  std::vector<EventTypes> by_message_;  // In the order of Schema::messages().
  EventTypes untyped_;

  // Generated schemas are never freed, so their addresses stay theirs.
  mutable std::mutex readable_mutex_;
  mutable std::vector<const SchemaData*> readable_;
  mutable std::atomic<const SchemaData*> last_readable_ = nullptr;
};

}  // namespace wakedb::detail
