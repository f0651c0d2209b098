#include "events/event_plan.h"

#include <algorithm>
#include <utility>

namespace wakedb::detail {

EventPlan::EventPlan(Schema schema, Filter filter)
    : schema_(std::move(schema)),
      filter_(std::move(filter)),
      tables_(schema_.tables().size()),
      untyped_(wanted_among({"Inserted", "Updated", "Deleted"})) {
  for (const TableDef& table : schema_.tables()) {
    if (table.topic.empty()) continue;
    TablePlan& plan = tables_[table.ordinal];
    plan.keys = filter_.keys_of(table.topic);
    if (plan.keys.has_all()) continue;
    for (const FieldPath& path : table.filter_keys) plan.by_field.emplace_back(path, plan.keys);
    if (table.event_key.size() == 1) plan.by_field.emplace_back(table.event_key[0], plan.keys);
    std::erase_if(plan.by_field, [](const WantedValues& values) { return values.empty(); });
    plan.joins_key = table.event_key.size() > 1 && plan.keys.any_holds(key_separator);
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
  const MessageDef* message = schema_.find_message(message_type);
  // A program from before the schema declared message types still names them freely.
  if (message == nullptr) {
    if (message_type.empty()) return untyped_;
    return wanted_among({message_type, message_type, message_type});
  }
  return by_message_[static_cast<std::size_t>(message - schema_.messages().data())];
}

bool EventPlan::wants(const Row& row, EventFields& fields) const {
  if (!filter_.namespaces().has_all()) {
    const std::string_view name = fields.event_namespace(row);
    if (!name.empty() && !filter_.namespaces().contains(name)) return false;
  }
  const TablePlan& plan = tables_[row.table->ordinal];
  const NameSet& keys = plan.keys;
  if (keys.has_all()) return true;
  bool found = false;
  for (const WantedValues& wanted : plan.by_field) {
    fields.for_each_value(row, wanted.path(),
                          [&](const Value& value) { found = found || wanted.contains(value); });
    if (found) return true;
  }
  return plan.joins_key && keys.contains(fields.key(row));
}

bool EventPlan::wants(const Change& change, EventFields& fields) const {
  const TableDef& table = change.table();
  if (!wants(table)) return false;
  const bool complete = filter_.complete();
  if (change.op() == Change::Op::erase && table.silent_deletes && !complete) return false;
  if (wants(change.row(), fields)) return true;
  return complete && change.op() == Change::Op::update && wants(*change.before(), fields);
}

bool EventPlan::may_have_wanted(const Change& change, const EventTypes& types,
                                EventFields& fields) const {
  if (!wants(change.table()) || types.of(Change::Op::update).empty()) return false;
  return filter_.complete() || wants(change.row(), fields);
}

bool EventPlan::compare_tables(const TableDef& table, const TableDef& generated) const {
  if (table.name != generated.name) return false;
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
  tables_[table.ordinal].last_read_as.store(&generated, std::memory_order_relaxed);
  return true;
}

}  // namespace wakedb::detail
