// What a schema takes over from the other versions of itself that a database has had.

#include <wakedb/detail/evolution.h>

#include <algorithm>
#include <functional>
#include <set>
#include <utility>

#include "load/field_layout.h"
#include "load/schema_data.h"
#include "load/schema_rules.h"

namespace wakedb {
namespace {

/// Pairs each field of a schema that can be changed with the same field in another version. Types
/// are matched by where they are used and fields by their ids, since both may have been renamed.
class FieldPairs {
 public:
  using Visit = std::function<void(FieldDef& field, const FieldDef& other)>;

  static void for_each(SchemaData& data, const Schema& other, const Visit& visit) {
    FieldPairs pairs(data, visit);
    for (const TableDef& table : data.tables) {
      if (const TableDef* version = detail::version_in(other, table)) {
        pairs.walk(table.object, version->object);
      }
    }
  }

 private:
  FieldPairs(SchemaData& data, const Visit& visit) : data_(data), visit_(visit) {}

  void walk(const ObjectDef* object, const ObjectDef* other) {
    if (object == nullptr || other == nullptr || object->is_struct != other->is_struct) return;
    if (!seen_.emplace(object, other).second) return;
    for (FieldDef& field :
         data_.objects[static_cast<std::size_t>(object - data_.objects.data())].fields) {
      if (field.id >= other->fields.size()) return;
      const FieldDef& other_field = other->fields[field.id];
      visit_(field, other_field);
      walk(field.object, other_field.object);
      for (const FieldDef& member : field.members) {
        const FieldDef* other_member = detail::member_of(other_field, member.member_number);
        if (other_member != nullptr) walk(member.object, other_member->object);
      }
    }
  }

  SchemaData& data_;
  const Visit& visit_;
  std::set<std::pair<const ObjectDef*, const ObjectDef*>> seen_;
};

std::shared_ptr<SchemaData> copy_of(const Schema& schema) {
  return loading::decode_schema(detail::serialize_schema(schema));
}

template <typename Definition>
void add_names(Definition& definition, const Definition& other) {
  std::set<std::string> names(other.other_names.begin(), other.other_names.end());
  names.insert(other.name);
  names.insert(definition.other_names.begin(), definition.other_names.end());
  names.erase(definition.name);
  definition.other_names.assign(names.begin(), names.end());
}

void take_names(SchemaData& data, const Schema& other) {
  FieldPairs::for_each(data, other, [&](FieldDef& field, const FieldDef& other_field) {
    add_names(field, other_field);
    if (field.enumeration == nullptr || other_field.enumeration == nullptr) return;
    const auto& others = other_field.enumeration->members;
    for (EnumDef::Member& member :
         loading::find_named(data.enums, field.enumeration->name)->members) {
      const auto same = std::ranges::find(others, member.value, &EnumDef::Member::value);
      if (same != others.end()) add_names(member, *same);
    }
  });
  for (TableDef& table : data.tables) {
    if (const TableDef* version = detail::version_in(other, table)) add_names(table, *version);
  }
}

void take_secret(FieldDef& field, const FieldDef& later) {
  if (!later.secret) return;
  field.secret = true;
  field.required = false;  // A redacted row must still verify.
}

void keep_secrets_out_of_events(SchemaData& data) {
  for (TableDef& table : data.tables) {
    if (std::ranges::any_of(table.event_key, loading::reaches_secret)) {
      table.event_key = table.primary_key;
    }
    if (table.event_namespace && loading::reaches_secret(*table.event_namespace)) {
      table.event_namespace.reset();
    }
    std::erase_if(table.filter_keys, loading::reaches_secret);
  }
  data.link();
}

/// A dropped table can be given no mark of its own, so it takes those of the types that it shares
/// with the tables that stay.
Schema with_secrets_of_namesakes(const Schema& dropped, const SchemaData& later) {
  const std::shared_ptr<SchemaData> data = copy_of(dropped);
  data->tables[0].dropped = true;
  for (ObjectDef& object : data->objects) {
    const ObjectDef* namesake = loading::find_sorted(later.objects, object.name);
    for (FieldDef& field : object.fields) {
      if (namesake == nullptr || field.id >= namesake->fields.size()) break;
      const FieldDef& later_field = namesake->fields[field.id];
      if (loading::share_a_name(field, later_field)) take_secret(field, later_field);
    }
  }
  keep_secrets_out_of_events(*data);
  // The name may have passed to quite another type.
  return loading::keeps_the_rules(*data) ? Schema(data) : dropped;
}

Schema as_dropped(const TableDef& table) {
  const std::shared_ptr<SchemaData> data = copy_of(Schema::of(table));
  std::erase_if(data->tables, [&](const TableDef& other) { return other.name != table.name; });
  data->tables[0].indexes.clear();
  data->tables[0].dropped = true;
  data->text.clear();
  data->messages.clear();
  data->dropped.clear();
  data->retired.clear();
  data->link();
  return Schema(data);
}

}  // namespace

const TableDef* detail::version_in(const Schema& schema, const TableDef& table) {
  if (const TableDef* namesake = schema.find_table(table.name)) return namesake;
  for (const std::string& name : table.other_names) {
    if (const TableDef* renamed = schema.find_table(name)) return renamed;
  }
  for (const TableDef* dropped : schema.dropped_tables()) {
    if (dropped->is_version_of(table)) return dropped;
  }
  return nullptr;
}

Schema detail::with_past_of(const Schema& next, const Schema* previous) {
  const std::shared_ptr<SchemaData> data = copy_of(next);
  data->dropped.clear();
  data->retired.clear();
  if (previous == nullptr) return Schema(data);

  take_names(*data, *previous);
  data->dropped = data_of(*previous)->dropped;
  for (const TableDef& table : previous->tables()) {
    if (version_in(Schema(data), table) == nullptr) data->dropped.push_back(as_dropped(table));
  }
  for (Schema& dropped : data->dropped) dropped = with_secrets_of_namesakes(dropped, *data);
  for (const auto messages : {previous->messages(), previous->retired_messages()}) {
    for (const MessageDef& message : messages) {
      if (next.find_message(message.name) == nullptr) data->retired.push_back(message);
    }
  }
  loading::sort_by_name(data->retired);
  return Schema(data);
}

Schema detail::with_names_of(const Schema& schema, const Schema& other) {
  const std::shared_ptr<SchemaData> data = copy_of(schema);
  take_names(*data, other);
  return Schema(data);
}

Schema detail::with_secrets_of(const Schema& schema, const Schema& later) {
  const std::shared_ptr<SchemaData> data = copy_of(schema);
  FieldPairs::for_each(*data, later, take_secret);
  keep_secrets_out_of_events(*data);
  Schema marked(data);
  return marked == schema ? schema : marked;
}

}  // namespace wakedb
