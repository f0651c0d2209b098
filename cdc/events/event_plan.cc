#include "events/event_plan.h"

#include <algorithm>
#include <utility>

namespace wakedb::detail {

EventPlan::EventPlan(Schema schema, Filter filter)
    : schema_(std::move(schema)),
      filter_(std::move(filter)),
      untyped_(wanted_among({"Inserted", "Updated", "Deleted"})) {
  for (const TableDef& table : schema_.tables()) {
    keys_.push_back(table.topic.empty() ? NameSet() : filter_.keys_of(table.topic));
  }
  for (const MessageDef& message : schema_.messages()) {
    const std::string_view type = event_type_of(message, filter_.complete());
    by_message_.push_back(wanted_among({type, type, type}));
  }
}

EventTypes EventPlan::wanted_among(EventTypes types) const {
  for (std::string_view& type : types.by_op) {
    if (!filter_.types().contains(type)) type = {};
  }
  return types;
}

EventTypes EventPlan::types_of(std::string_view message_type) const {
  if (by_message_.empty()) {
    if (message_type.empty()) return untyped_;
    return wanted_among({message_type, message_type, message_type});
  }
  const MessageDef* message = schema_.find_message(message_type);
  if (message == nullptr) return {};
  return by_message_[static_cast<std::size_t>(message - schema_.messages().data())];
}

bool EventPlan::wants(const Row& row, EventFields& fields) const {
  if (!filter_.namespaces().has_all()) {
    const std::string_view name = fields.event_namespace(row);
    if (!name.empty() && !filter_.namespaces().contains(name)) return false;
  }
  const NameSet& keys = keys_[row.table->ordinal];
  if (keys.has_all()) return true;
  bool found = false;
  fields.for_each_filter_key(row,
                             [&](std::string_view key) { found = found || keys.contains(key); });
  return found || keys.contains(fields.key(row));
}

bool EventPlan::wants(const Change& change, EventFields& fields) const {
  const TableDef& table = change.table();
  if (!wants(table)) return false;
  const bool complete = filter_.complete();
  if (change.op() == Change::Op::erase && table.silent_deletes && !complete) return false;
  if (wants(change.row(), fields)) return true;
  return complete && change.op() == Change::Op::update && wants(*change.before(), fields);
}

void EventPlan::compare_schemas(const TableDef& generated) const {
  const std::lock_guard lock(readable_mutex_);
  if (std::ranges::find(readable_, generated.owner) == readable_.end()) {
    const Schema program = Schema::of(generated);
    const std::vector<std::string> obstacles = schema_.obstacles_to(program);
    if (!obstacles.empty() && !program.obstacles_to(schema_).empty()) {
      throw Error(ErrorCode::schema_mismatch, "this program's schema would misread table \"" +
                                                  generated.name + "\": " + obstacles.front());
    }
    readable_.push_back(generated.owner);
  }
  last_readable_.store(generated.owner, std::memory_order_relaxed);
}

}  // namespace wakedb::detail
