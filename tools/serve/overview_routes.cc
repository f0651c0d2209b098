#include <fmt/format.h>

#include "inspect/revision_argument.h"
#include "program/json_string.h"
#include "serve/routes.h"
#include "serve/table_floors.h"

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

std::string field_json(const FieldDef& field) {
  return fmt::format(R"({{"name":{},"secret":{}}})", program::json_string(field.name),
                     field.secret);
}

std::string index_json(const IndexDef& index) {
  return fmt::format(R"({{"name":{},"fields":{},"unique":{},"secret":{}}})",
                     program::json_string(index.name), names_of(index.fields), index.unique,
                     orders_by_secret(index, *index.table));
}

std::string table_json(const TableDef& table) {
  std::vector<FieldDef> fields = table.object->fields;
  std::erase_if(fields, [](const FieldDef& field) { return field.deprecated; });
  return fmt::format(R"({{"name":{},"topic":{},"key":{},"fields":{},"indexes":{}}})",
                     program::json_string(table.name),
                     table.topic.empty() ? "null" : program::json_string(table.topic),
                     names_of(table.primary_key), array_of(fields, field_json),
                     array_of(table.indexes, index_json));
}

}  // namespace

Response get_status(const Call& call) {
  const Snapshot now = call.site.database.snapshot();
  const std::optional<std::uint64_t> index = now.last_index();
  return {
      fmt::format(R"({{"revision":{},"time":"{}","floor":{},"table_floors":{},"last_index":{}}})"
                  "\n",
                  now.revision(), to_string(now.time()), now.floor(), TableFloors(now).json(),
                  index ? std::to_string(*index) : "null")};
}

Response get_schema(const Call& call) {
  const Database& database = call.site.database;
  const std::optional<Revision> at = inspect::optional_revision(database, call.query, "at");
  const Snapshot snapshot = at ? database.snapshot_at(*at) : database.snapshot();
  const Schema schema = snapshot.schema();
  return {fmt::format("{{\"revision\":{},\"tables\":{},\"types\":{}}}\n", snapshot.revision(),
                      array_of(schema.tables(), table_json), names_of(schema.messages()))};
}

}  // namespace wakedb::serve
