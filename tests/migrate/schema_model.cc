#include "migrate/schema_model.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace wakedb::testing {
namespace {

std::string renamed_from(const std::string& former_name) {
  return former_name.empty() ? "" : fmt::format(R"(, renamed_from: "{}")", former_name);
}

std::string text_of(const SchemaModel::Table& table) {
  std::string indexes;
  std::string fields;
  for (const SchemaModel::Field& field : table.fields) {
    const std::size_t id = static_cast<std::size_t>(&field - table.fields.data());
    if (field.indexed) indexes += fmt::format("by_{}={};", id, field.name);
    fields += fmt::format("{}: {} (id: {}{}", field.name, SchemaModel::types()[field.type], id,
                          renamed_from(field.former_name));
    if (field.source != 0) {
      fields += fmt::format(R"(, copied_from: "{}")", table.fields[field.source].name);
    }
    fields += field.deprecated ? ", deprecated);" : ");";
  }
  return fmt::format(R"(table T{0} (stored: "{0}", primary_key: "{1}"{2}{3}) {{ {4} }})",
                     table.name, table.fields[0].name, renamed_from(table.former_name),
                     indexes.empty() ? "" : ", index: \"" + indexes + '"', fields);
}

}  // namespace

const std::vector<std::string>& SchemaModel::types() {
  static const std::vector<std::string> all{"byte", "short", "int", "long", R"(string = "0")"};
  return all;
}

Schema SchemaModel::schema() const {
  std::string text = fmt::format(
      R"(enum E : byte {{ {} }} table Fixed (stored: "fixed", primary_key: "e") {{ e: E; }})",
      enum_value);
  for (const Table& table : tables) text += table.dropped ? "" : text_of(table);
  return Schema::parse(text);
}

std::string SchemaModel::json_of(const Table& table, int key) const {
  std::string json = fmt::format(R"({{"{}":{})", table.fields[0].name, key);
  const auto& row = table.rows.at(key);
  for (std::size_t id = 1; id < table.fields.size(); ++id) {
    const Field& field = table.fields[id];
    if (field.deprecated) continue;
    json += fmt::format(R"(,"{0}":{2}{1}{2})", field.name, row.contains(id) ? row.at(id) : 0,
                        field.type + 1 == types().size() ? "\"" : "");
  }
  return json + "}";
}

std::string SchemaModel::json_of(const Table& table) const {
  std::string lines;
  for (const auto& [key, row] : table.rows) lines += json_of(table, key) + "\n";
  return lines;
}

void SchemaModel::migrate(std::mt19937_64& random) {
  Table& table = tables[any_table(random)];
  const std::size_t id = any_field(table, random);
  Field& field = table.fields[random() % 3 == 0 ? random() % table.fields.size() : id];
  const auto live_tables = std::ranges::count(tables, false, &Table::dropped);
  switch (random() % 9) {
    case 0:
      return add_table();
    case 1:
      table.former_name = std::exchange(table.name, new_name('t'));
      return;
    case 2:
      field.former_name = std::exchange(field.name, new_name('f'));
      return;
    case 3:
      enum_value = new_name('V');
      return;
    case 4:
      if (live_tables == 1) return add_table();
      table.dropped = true;
      return;
    case 5:
      table.fields[id].indexed = !table.fields[id].indexed;
      return;
    case 6:
      // The attributes of earlier renames need not stay.
      table.former_name.clear();
      for (Field& each : table.fields) each.former_name.clear();
      return table.fields.push_back({new_name('f')});
    default:
      if (table.fields[id].type + 1 == types().size())
        return table.fields.push_back({new_name('f')});
      return widen(table, id);
  }
}

std::size_t SchemaModel::any_table(std::mt19937_64& random) const {
  while (true) {
    if (const std::size_t place = random() % tables.size(); !tables[place].dropped) return place;
  }
}

std::size_t SchemaModel::any_field(const Table& table, std::mt19937_64& random) {
  while (true) {
    const std::size_t id = 1 + random() % (table.fields.size() - 1);
    if (!table.fields[id].deprecated) return id;
  }
}

void SchemaModel::add_table() {
  tables.push_back({.name = new_name('t'), .fields = {{new_name('k'), 2}, {new_name('f')}}});
}

void SchemaModel::widen(Table& table, std::size_t field) {
  Field& old = table.fields[field];
  old.deprecated = true;
  const Field wider{.name = new_name('f'),
                    .type = old.type + 1,
                    .source = field,
                    .indexed = std::exchange(old.indexed, false)};
  for (auto& [key, row] : table.rows) row[table.fields.size()] = row[field];
  table.fields.push_back(wider);
}

}  // namespace wakedb::testing
