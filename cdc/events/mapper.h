#pragma once

#include <wakedb/log.h>
#include <wakedb/subscription.h>

#include <memory>
#include <utility>

#include "events/batch_builder.h"
#include "events/event_plan.h"
#include "events/filter.h"

namespace wakedb::detail {

/// Derives events from transactions. The result depends only on the filter, the transaction and its
/// schema, so a replay gives the same events. One thread at a time may use it.
class Mapper {
 public:
  explicit Mapper(Filter filter) : filter_(std::move(filter)) {}

  /// Empty if no change matches, or may have matched before it was erased. Once it has thrown, it
  /// may not be called again.
  MaybeBatch map(const Transaction& transaction);
  /// The filter as worked out for a schema. It lives until the next call.
  const EventPlan& plan_for(const Schema& schema);

 private:
  Filter filter_;
  std::shared_ptr<const EventPlan> plan_;  // For the last schema.
  EventFields fields_;
  BatchBuilder builder_;
};

}  // namespace wakedb::detail
