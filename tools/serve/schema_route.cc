#include <fmt/format.h>

#include <array>

#include "inspect/revision_argument.h"
#include "program/json_string.h"
#include "serve/routes.h"

namespace wakedb::serve {
namespace {

template <typename Items, typename ToJson>
std::string array_of(const Items& items, const ToJson& json_of) {
  std::string json;
  for (const auto& item : items) json.append(json.empty() ? "" : ",").append(json_of(item));
  return '[' + json + ']';
}

template <typename Items>
std::string names_of(const Items& items) {
  return array_of(items, [](const auto& item) { return program::json_string(item.name); });
}

const char* type_word(const FieldDef& field) {
  if (field.json) return "json";
  if (field.enumeration != nullptr) return "enum";
  switch (field.kind) {
    case Kind::boolean:
      return "bool";
    case Kind::float32:
    case Kind::float64:
      return "float";
    case Kind::string:
      return "string";
    case Kind::bytes:
      return "bytes";
    case Kind::structure:
    case Kind::table:
    case Kind::choice:
      return "object";
    default:
      return "integer";
  }
}

/// What the field holds, or each of its elements if it is a vector.
std::string type_members(const FieldDef& field) {
  std::string json = fmt::format(R"("type":"{}")", type_word(field));
  if (field.enumeration != nullptr && !field.json) {
    json += R"(,"values":)" + names_of(field.enumeration->members);
  }
  if (field.time_places) {
    constexpr std::array units{"s", "ms", "us", "ns"};
    json += fmt::format(R"(,"time":"{}")", units.at(*field.time_places / 3U));
  }
  return json;
}

std::string field_json(const FieldDef& field) {
  return fmt::format(R"({{"name":{},"secret":{},{}{}}})", program::json_string(field.name),
                     field.secret, type_members(field), field.vector ? R"(,"vector":true)" : "");
}

std::string part_json(const FieldPath& part) {
  return fmt::format(R"({{"name":{},{}}})", program::json_string(part.name),
                     type_members(part.leaf()));
}

std::string index_json(const IndexDef& index) {
  return fmt::format(R"({{"name":{},"fields":{},"parts":{},"unique":{},"secret":{}}})",
                     program::json_string(index.name), names_of(index.fields),
                     array_of(index.fields, part_json), index.unique,
                     orders_by_secret(index, *index.table));
}

std::string table_json(const TableDef& table) {
  std::vector<FieldDef> fields = table.object->fields;
  std::erase_if(fields, [](const FieldDef& field) { return field.deprecated; });
  return fmt::format(R"({{"name":{},"topic":{},"key":{},"key_parts":{},"fields":{},"indexes":{}}})",
                     program::json_string(table.name),
                     table.topic.empty() ? "null" : program::json_string(table.topic),
                     names_of(table.primary_key), array_of(table.primary_key, part_json),
                     array_of(fields, field_json), array_of(table.indexes, index_json));
}

}  // namespace

Response get_schema(const Call& call) {
  const Database& database = call.site.database;
  const std::optional<Revision> at = inspect::optional_revision(database, call.query, "at");
  const Snapshot snapshot = at ? database.snapshot_at(*at) : database.snapshot();
  const Schema schema = snapshot.schema();
  return {fmt::format("{{\"revision\":{},\"tables\":{},\"types\":{}}}\n", snapshot.revision(),
                      array_of(schema.tables(), table_json), names_of(schema.messages()))};
}

}  // namespace wakedb::serve
