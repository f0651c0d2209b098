#pragma once

#include <wakedb/log.h>
#include <wakedb/schema.h>

#include <array>
#include <atomic>
#include <cstddef>
#include <map>
#include <mutex>
#include <string_view>
#include <vector>

#include "events/event_fields.h"
#include "events/filter.h"
#include "events/wanted_values.h"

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
  bool wants(const TableDef& table) const { return !tables_[table.ordinal].keys.empty(); }
  bool wants(const Row& row, EventFields& fields) const;
  bool wants(const Change& change, EventFields& fields) const;
  /// For a change whose past is erased: whether it may have been wanted as the update that it was.
  bool may_have_wanted(const Change& change, const EventTypes& types, EventFields& fields) const;

  /// Whether `image`, of schema(), is a row of the `generated` table. Throws
  /// ErrorCode::schema_mismatch if it is, but would be misread as one.
  bool can_view(const Row& image, const TableDef& generated) const {
    return tables_[image.table->ordinal].last_read_as.load(std::memory_order_relaxed) ==
               &generated ||
           compare_tables(image, generated);
  }

 private:
  // Generated schemas are never freed, so their addresses stay theirs.
  struct TablePlan {
    NameSet keys;
    NameSet namespaces;
    /// The filter keys, and the key itself if it has one part, that can be among `keys`.
    std::vector<WantedValues> by_field;
    /// Whether the key has several parts and some wanted key has too, so that they must be joined.
    bool joins_key = false;
    mutable std::atomic<const TableDef*> last_read_as = nullptr;
  };

  EventTypes wanted_among(EventTypes types) const;
  bool compare_tables(const Row& image, const TableDef& generated) const;

  Schema schema_;
  Filter filter_;
  std::vector<TablePlan> tables_;       // By ordinal.
  std::vector<EventTypes> by_message_;  // In the order of Schema::messages().
  EventTypes untyped_;

  mutable std::mutex readable_mutex_;
  /// For each generated table that fits: whether it lacks a field that is copied from one of its
  /// own.
  mutable std::map<const TableDef*, bool> misses_copies_;
};

}  // namespace wakedb::detail
