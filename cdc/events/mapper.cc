#include "events/mapper.h"

namespace wakedb::detail {

MaybeBatch Mapper::map(const Transaction& transaction) {
  const Schema& schema = transaction.schema();
  if (!plan_ || data_of(plan_->schema()) != data_of(schema)) {
    plan_ = std::make_shared<EventPlan>(schema, filter_);
  }
  const EventTypes types = plan_->types_of(transaction.type());
  if (types.none()) return {};

  const Transaction::Changes changes = transaction.changes();
  const std::size_t count = changes.size();
  for (std::size_t ordinal = 0; ordinal < count; ++ordinal) {
    const Change change = changes[ordinal];
    const std::string_view type = types.of(change.op());
    if (type.empty() || !plan_->wants(change, fields_)) continue;
    if (!builder_.begun()) builder_.begin(plan_, transaction, count - ordinal);
    builder_.add(change, type);
  }
  if (!builder_.begun()) return {};
  return builder_.finish();
}

}  // namespace wakedb::detail
