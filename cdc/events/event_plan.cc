#include "events/event_plan.h"

#include <wakedb/detail/evolution.h>

#include <algorithm>
#include <utility>

namespace wakedb::detail {

namespace {

/// Text as an event of this schema has it, given with any names that an enum's values have had.
std::string respelled(std::string_view text, std::span<const FieldPath> parts) {
  std::string result;
  for (const FieldPath& part : parts) {
    const std::size_t end = &part == &parts.back() ? text.size() : text.find(key_separator);
    if (end == std::string_view::npos) break;
    std::string_view name = text.substr(0, end);
    const EnumDef* enumeration = part.leaf().enumeration;
    if (enumeration != nullptr &&
        std::ranges::count(enumeration->members, name, &EnumDef::Member::name) == 0) {
      for (const EnumDef::Member& member : enumeration->members) {
        if (std::ranges::count(member.other_names, text.substr(0, end)) > 0) name = member.name;
      }
    }
    result.append(name).append(text.substr(end, 1));
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return result.append(text);
}

/// So that a filter goes on matching across the rename of such a value.
void add_spellings(NameSet& names, std::span<const FieldPath> parts) {
  const auto is_enum = [](const FieldPath& part) { return part.leaf().enumeration != nullptr; };
  if (std::ranges::none_of(parts, is_enum)) return;
  std::vector<std::string> spellings;
  for (const std::string& name : names.listed()) spellings.push_back(respelled(name, parts));
  for (const std::string& spelling : spellings) {
    if (!names.contains(spelling)) names.add(spelling);
  }
}

}  // namespace

EventPlan::EventPlan(Schema schema, Filter filter)
    : schema_(std::move(schema)),
      filter_(std::move(filter)),
      tables_(schema_.tables().size()),
      untyped_(wanted_among({"Inserted", "Updated", "Deleted"})) {
  for (const TableDef& table : schema_.tables()) {
    if (table.topic.empty()) continue;
    TablePlan& plan = tables_[table.ordinal];
    plan.keys = filter_.keys_of(table.topic);
    plan.namespaces = filter_.namespaces();
    if (table.event_namespace) add_spellings(plan.namespaces, {&*table.event_namespace, 1});
    if (plan.keys.has_all()) continue;
    for (const FieldPath& path : table.filter_keys) {
      NameSet wanted = plan.keys;
      add_spellings(wanted, {&path, 1});
      plan.by_field.emplace_back(path, wanted);
    }
    add_spellings(plan.keys, table.event_key);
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
  const TablePlan& plan = tables_[row.table->ordinal];
  if (!plan.namespaces.has_all()) {
    const std::string_view name = fields.event_namespace(row);
    if (!name.empty() && !plan.namespaces.contains(name)) return false;
  }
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

bool EventPlan::compare_tables(const Row& image, const TableDef& generated) const {
  const TableDef& table = *image.table;
  if (!table.is_version_of(generated)) return false;
  const std::lock_guard lock(readable_mutex_);
  auto known = misses_copies_.find(&generated);
  if (known == misses_copies_.end()) {
    // A later mark drops `required`, which must not count against a program from before that mark.
    const Schema marked = with_secrets_of(Schema::of(generated), schema_);
    const TableFit fit = fit_of(marked.tables()[generated.ordinal], table);
    if (!fit.obstacles.empty()) {
      throw Error(ErrorCode::schema_mismatch, "this program's schema would misread table \"" +
                                                  generated.name + "\": " + fit.obstacles.front());
    }
    known = misses_copies_.emplace(&generated, !fit.missed_copy.empty()).first;
  }
  if (known->second) {
    refuse_unknown_copy(image, generated);
  } else {
    tables_[table.ordinal].last_read_as.store(&generated, std::memory_order_relaxed);
  }
  return true;
}

}  // namespace wakedb::detail
