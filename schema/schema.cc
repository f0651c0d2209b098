#include <fmt/format.h>
#include <wakedb/detail/evolution.h>
#include <wakedb/error.h>
#include <wakedb/schema.h>

#include <set>
#include <utility>

#include "nearest_name.h"
#include "schema_data.h"

namespace wakedb {
namespace {

using loading::find_sorted;

// What else of a definition goes by `name`, and is easily taken for its own name. Empty if nothing.
std::string_view role_of(std::string_view name, const TableDef& table) {
  if (name == table.object->name || name == loading::short_name(table.object->name)) return "type";
  return name == table.topic ? "topic" : "";
}

std::string_view role_of(std::string_view name, const MessageDef& message) {
  return name == message.event ? "event" : "";
}

template <typename Definition>
const Definition& expect_named(const std::vector<Definition>& definitions, std::string_view name,
                               std::string_view what) {
  if (const Definition* found = find_sorted(definitions, name)) return *found;
  std::string hint;
  for (const Definition& definition : definitions) {
    const std::string_view role = name.empty() ? "" : role_of(name, definition);
    if (role.empty()) continue;
    hint += fmt::format("{} the {} of {} {}", hint.empty() ? "; that is" : " and", role, what,
                        quoted_name(definition.name));
  }
  if (hint.empty()) hint = nearest_name_hint(name, definitions);
  throw Error(ErrorCode::invalid_argument,
              fmt::format("unknown {} {}{}", what, quoted_name(name), hint));
}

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

const IndexDef& TableDef::index(std::string_view index_name) const {
  if (const IndexDef* found = find_sorted(indexes, index_name)) return *found;
  throw Error(ErrorCode::invalid_argument,
              fmt::format("table {} has no index {}{}", quoted_name(name), quoted_name(index_name),
                          nearest_name_hint(index_name, indexes)));
}

Schema Schema::of(const TableDef& table) { return Schema(table.owner->shared_from_this()); }

std::string_view Schema::text() const { return data_->text; }

std::span<const TableDef> Schema::tables() const { return data_->tables; }

std::span<const MessageDef> Schema::messages() const { return data_->messages; }

const TableDef* Schema::find_table(std::string_view name) const {
  return find_sorted(data_->tables, name);
}

const MessageDef* Schema::find_message(std::string_view name) const {
  return find_sorted(data_->messages, name);
}

const TableDef& Schema::table(std::string_view name) const {
  return expect_named(data_->tables, name, "table");
}

const MessageDef& Schema::message(std::string_view name) const {
  return expect_named(data_->messages, name, "message type");
}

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

bool Schema::operator==(const Schema& other) const {
  return data_ == other.data_ ||
         loading::encode_definitions(*data_) == loading::encode_definitions(*other.data_);
}

}  // namespace wakedb
