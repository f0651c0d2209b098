#include <wakedb/detail/evolution.h>

#include <algorithm>
#include <set>
#include <utility>

#include "load/schema_data.h"

namespace wakedb {
namespace {

using ObjectPairs = std::set<std::pair<const ObjectDef*, const ObjectDef*>>;

// Types are matched by where they are used, since a later schema may have renamed them.
void copy_secrets(SchemaData& data, const ObjectDef* object, const ObjectDef* later,
                  ObjectPairs& seen) {
  if (object == nullptr || later == nullptr || object->is_struct) return;
  if (!seen.emplace(object, later).second) return;
  for (FieldDef& field : loading::find_named(data.objects, object->name)->fields) {
    const FieldDef* later_field = loading::find_named(later->fields, field.name);
    if (later_field == nullptr) continue;
    if (later_field->secret) {
      field.secret = true;
      field.required = false;  // A redacted row must still verify.
    }
    copy_secrets(data, field.object, later_field->object, seen);
  }
}

}  // namespace

Schema detail::with_secrets_of(const Schema& schema, const Schema& later) {
  const std::shared_ptr<SchemaData> copy = loading::decode_schema(serialize_schema(schema));
  ObjectPairs seen;
  for (const TableDef& table : copy->tables) {
    if (const TableDef* later_table = later.find_table(table.name)) {
      copy_secrets(*copy, table.object, later_table->object, seen);
    }
  }
  for (TableDef& table : copy->tables) {
    if (std::ranges::any_of(table.event_key, loading::reaches_secret)) {
      table.event_key = table.primary_key;
    }
    if (table.event_namespace && loading::reaches_secret(*table.event_namespace)) {
      table.event_namespace.reset();
    }
    std::erase_if(table.filter_keys, loading::reaches_secret);
  }
  copy->link();
  Schema marked(copy);
  return marked == schema ? schema : marked;
}

}  // namespace wakedb
