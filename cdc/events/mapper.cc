#include "events/mapper.h"

namespace wakedb::detail {

const EventPlan& Mapper::plan_for(const Schema& schema) {
  if (!plan_ || data_of(plan_->schema()) != data_of(schema)) {
    plan_ = std::make_shared<EventPlan>(schema, filter_);
  }
  return *plan_;
}

MaybeBatch Mapper::map(const Transaction& transaction) {
  const EventPlan& plan = plan_for(transaction.schema());
  const EventTypes types = plan.types_of(transaction.type());
  if (types.none()) return {};

  const auto begun = [&](std::size_t most_events) -> BatchBuilder& {
    if (!builder_.begun()) builder_.begin(plan_, transaction, most_events);
    return builder_;
  };
  const Transaction::Changes changes = transaction.changes();
  std::size_t left = changes.size();
  for (const Change& change : changes) {
    const std::string_view type = types.of(change.op());
    if (!type.empty() && plan.wants(change, fields_)) {
      begun(left).add(change, type);
    } else if (change.past_erased() && plan.may_have_wanted(change, types, fields_)) {
      begun(left).add_erased(change.table());
    }
    --left;
  }
  for (const TableDef* table : transaction.erased_changes()) {
    if (plan.wants(*table)) begun(0).add_erased(*table);
  }
  if (!builder_.begun()) return {};
  return builder_.finish();
}

}  // namespace wakedb::detail
