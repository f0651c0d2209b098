// Schemas. The input is the stored form of one if it begins as those do, and otherwise its text.

#include <wakedb/detail/evolution.h>
#include <wakedb/json.h>

#include "fuzz/row_checks.h"
#include "fuzz/target.h"

namespace wakedb::fuzz {
namespace {

// Writes a row that gives a value to as many fields as its budget allows.
class RowWriter {
 public:
  std::string object(const ObjectDef& definition, int depth) {
    std::string members;
    for (const FieldDef& field : definition.fields) {
      const bool wanted = field.required || field.object == nullptr || depth < 3;
      if (!wanted || field.copied_to != nullptr || depth > 8 || --budget_ < 0) continue;
      if (!members.empty()) members += ',';
      append_json_string(members, field.name);
      std::string values = value(field, depth);
      for (int count = 1; count < field.array_length && --budget_ >= 0; ++count)
        values += ',' + value(field, depth);
      members.append(field.vector ? ":[" : ":").append(values).append(field.vector ? "]" : "");
    }
    return '{' + members + '}';
  }

 private:
  std::string value(const FieldDef& field, int depth) {
    if (!field.members.empty()) return value(field.members.back(), depth);
    if (field.union_field != nullptr && !field.union_field->members.empty()) {
      return std::to_string(field.union_field->members.back().member_number);
    }
    if (field.object != nullptr) return object(*field.object, depth + 1);
    return field.kind >= Kind::string ? "\"AP8=\"" : "1";
  }

  int budget_ = 200;
};

void check_rows(const TableDef& table) {
  std::optional<RowBuffer> full;
  if (!accepts([&] { full = row_from_json(table, RowWriter().object(*table.object, 0)); })) return;
  check_row(full->row());

  // With these cleared, the defaults show.
  std::string nulls;
  for (const FieldDef& field : table.object->fields) {
    const auto is_field = [&](const FieldPath& part) { return &part.leaf() == &field; };
    if (field.required || std::ranges::any_of(table.primary_key, is_field)) continue;
    if (!nulls.empty()) nulls += ',';
    append_json_string(nulls, field.name);
    nulls += ":null";
  }
  const RowBuffer bare = patch_from_json(full->row(), '{' + nulls + '}');
  check_row(bare.row());
}

void check_schema(const Schema& schema) {
  const std::string bytes = detail::serialize_schema(schema);
  const Schema copy = detail::deserialize_schema(bytes);
  require(copy == schema);
  require_same(detail::serialize_schema(copy), bytes);
  require(schema.obstacles_to(copy).empty() && schema.changes_to(copy).empty());
  require(detail::data_of(detail::with_secrets_of(schema, copy)) == detail::data_of(schema));

  const Schema& sample = sample_schema();
  const bool fits = sample.obstacles_to(schema).empty() && schema.obstacles_to(sample).empty();
  require(schema != sample || (fits && sample.changes_to(schema).empty()));

  for (const MessageDef& message : schema.messages()) {
    require(schema.find_message(message.name) == &message);
  }
  for (const TableDef& table : schema.tables()) {
    require(schema.find_table(table.name) == &table);
    for (const IndexDef& index : table.indexes) require(&table.index(index.name) == &index);
    check_rows(table);
  }
}

}  // namespace

bool try_input(std::string_view input) {
  std::optional<Schema> schema;
  if (input.starts_with("WKSCHEMA")) {
    accepts({ErrorCode::damaged, ErrorCode::unsupported_format},
            [&] { schema = detail::deserialize_schema(input); });
  } else if (accepts({ErrorCode::invalid_schema}, [&] { schema = Schema::parse(input); })) {
    require(Schema::parse(schema->text()) == *schema);
  }
  if (schema) check_schema(*schema);
  return schema.has_value();
}

}  // namespace wakedb::fuzz
