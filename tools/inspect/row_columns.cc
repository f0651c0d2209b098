#include "inspect/row_columns.h"

#include <fmt/format.h>
#include <wakedb/detail/field_paths.h>
#include <wakedb/json.h>

#include <algorithm>
#include <array>

#include "program/csv.h"
#include "program/text_parts.h"

namespace wakedb::inspect {
namespace {

const FieldDef& column_named(const TableDef& table, std::string_view name, Hide hide) {
  const std::vector<FieldPath> paths = detail::paths_named(*table.object, name);
  if (paths.empty()) detail::refuse_unknown_field(name, std::array{&table});
  const FieldDef& field = *paths[0].steps[0];
  if (paths[0].steps.size() > 1) {
    throw Error(ErrorCode::invalid_argument,
                fmt::format(R"(a column is a whole field, such as "{}"; `wakedb sql` can pick )"
                            "a part of one",
                            field.name));
  }
  if (field.secret && hide != Hide::nothing) {
    throw Error(ErrorCode::invalid_argument,
                fmt::format(R"(field "{}" is secret, so it needs --reveal)", field.name));
  }
  return field;
}

}  // namespace

RowColumns::RowColumns(const TableDef& table, const std::vector<std::string>& lists, Hide hide)
    : hide_(hide) {
  const auto add = [this](const FieldDef& field) {
    if (std::ranges::count(fields_, &field) > 0) return;
    if (field.type_field != nullptr && std::ranges::count(fields_, field.type_field) == 0) {
      fields_.push_back(field.type_field);
    }
    fields_.push_back(&field);
  };
  for (const std::string& list : lists) {
    for (std::string_view name : program::split(list, ',')) {
      name.remove_prefix(std::min(name.find_first_not_of(' '), name.size()));
      add(column_named(table, name.substr(0, name.find_last_not_of(' ') + 1), hide));
    }
  }
  if (!lists.empty()) return;
  for (const FieldDef& field : table.object->fields) {
    if (field.copied_to == nullptr && (!field.secret || hide == Hide::nothing) &&
        field.union_field == nullptr) {
      add(field);
    }
  }
}

std::string RowColumns::csv_header() const {
  std::vector<std::string> names(fields_.size());
  std::ranges::transform(fields_, names.begin(), &FieldDef::name);
  return program::csv_header(names);
}

std::string RowColumns::csv(const Row& row) const {
  program::CsvLine line;
  std::string json;
  for (const FieldDef* field : fields_) {
    json.clear();
    if (detail::has_value(row, *field)) {
      detail::append_field_json(json, row, *field, hide_, detail::Times::as_text);
    }
    field->json && !json.empty() ? line.add_text(json) : line.add_json(json);
  }
  return line.text();
}

std::string RowColumns::json(const Row& row) const {
  std::string json = "{";
  for (const FieldDef* field : fields_) {
    if (!detail::has_value(row, *field)) continue;
    json.append(json.size() > 1 ? ",\"" : "\"").append(field->name).append("\":");
    detail::append_field_json(json, row, *field, hide_);
  }
  return json + '}';
}

}  // namespace wakedb::inspect
