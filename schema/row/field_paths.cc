#include <wakedb/detail/field_paths.h>

#include <algorithm>

#include "load/nearest_name.h"
#include "load/schema_data.h"
#include "row/row_builder.h"
#include "row/row_compare.h"

namespace wakedb::detail {
namespace {

void add_changed_paths(const ObjectDef& object, const ObjectView& before, const ObjectView& after,
                       const FieldPath& parent, std::vector<FieldPath>& paths) {
  for (const FieldDef& field : object.fields) {
    if (field.union_field != nullptr || std::is_eq(compare_fields(field, before, after))) continue;
    FieldPath path = parent;
    path.name.append(path.steps.empty() ? "" : ".").append(field.name);
    path.steps.push_back(&field);
    const FieldDef* form = before.form_of(field);
    if (form == nullptr || form != after.form_of(field) || form->object == nullptr ||
        field.vector || field.secret || before.slot(field) == nullptr ||
        after.slot(field) == nullptr) {
      paths.push_back(std::move(path));
      continue;
    }
    const ObjectDef& inner = *form->object;
    path.steps.back() = form;
    add_changed_paths(inner, {inner, before.slot(field)}, {inner, after.slot(field)}, path, paths);
  }
}

/// A union's type goes with the union, and a deprecated field with the one that shows its value.
const FieldDef* leader_of(const FieldDef* field) {
  while (field->copied_to != nullptr) field = field->copied_to;
  return field->union_field != nullptr ? field->union_field : field;
}

using PathSteps = std::span<const FieldDef* const>;

void push_combined(RowBuilder& builder, const ObjectDef& object, const ObjectView& own,
                   const ObjectView& donor, const std::vector<PathSteps>& paths) {
  const RowBuilder::Mark start = builder.mark();
  if (object.is_struct) builder.push_struct(object);
  for (const FieldDef& field : object.fields) {
    std::vector<PathSteps> inner;
    for (const PathSteps path : paths) {
      if (path.front()->id == leader_of(&field)->id) inner.push_back(path.subspan(1));
    }
    const bool is_donated = std::ranges::any_of(inner, &PathSteps::empty);
    if (is_donated || inner.empty() || field.union_field != nullptr) {
      const ObjectView& from = is_donated ? donor : own;
      object.is_struct ? builder.copy_member(object, field, from.slot(field))
                       : builder.copy_field(from, field, Hide::nothing);
      continue;
    }
    const ObjectDef& type = *own.form_of(field)->object;
    push_combined(builder, type, {type, own.slot(field)}, {type, donor.slot(field)}, inner);
    object.is_struct ? builder.set_member(object, field) : builder.set_field(field);
  }
  if (!object.is_struct) builder.end_table(start);
}

}  // namespace

std::vector<FieldPath> changed_paths(const Row& before, const Row& after) {
  std::vector<FieldPath> paths;
  add_changed_paths(*after.table->object, ObjectView(before), ObjectView(after), {}, paths);
  return paths;
}

bool overlap(const FieldPath& left, const FieldPath& right) {
  const auto same_step = [](const FieldDef* one, const FieldDef* other) {
    return one->id == other->id && (one->member_number == other->member_number ||
                                    one->kind == Kind::choice || other->kind == Kind::choice);
  };
  const auto ends = std::ranges::mismatch(left.steps, right.steps, same_step);
  return ends.in1 == left.steps.end() || ends.in2 == right.steps.end();
}

bool overlaps_any(const FieldPath& path, std::span<const FieldPath> others) {
  return std::ranges::any_of(others, [&](const FieldPath& other) { return overlap(path, other); });
}

std::vector<FieldPath> paths_named(const ObjectDef& object, std::string_view name) {
  const std::size_t dot = name.find('.');
  std::vector<FieldPath> paths;
  for (const FieldDef& named : object.fields) {
    if (!loading::has_name(named, name.substr(0, dot))) continue;
    const FieldDef& field = *leader_of(&named);
    if (dot == std::string_view::npos) return {{field.name, {&field}}};
    for (const FieldDef& form :
         field.kind == Kind::choice ? std::span(field.members) : std::span(&field, 1)) {
      if (form.object == nullptr || form.vector) continue;
      for (FieldPath& path : paths_named(*form.object, name.substr(dot + 1))) {
        path.name.insert(0, field.name + '.');
        path.steps.insert(path.steps.begin(), &form);
        paths.push_back(std::move(path));
      }
    }
  }
  return paths;
}

void refuse_unknown_field(std::string_view name, std::span<const TableDef* const> tables) {
  std::vector<std::string_view> known;
  for (const TableDef* table : tables) {
    for (const FieldDef& field : table->object->fields) known.emplace_back(field.name);
  }
  const std::string owner =
      tables.size() == 1 ? "table " + quoted_name(tables[0]->name) + " has no" : "no table has a";
  throw Error(ErrorCode::invalid_argument,
              owner + " field " + quoted_name(name) + nearest_name_hint(name, known));
}

RowBuffer with_fields_of(const Row& row, const Row& donor, std::span<const FieldPath> paths) {
  std::vector<PathSteps> steps;
  steps.reserve(paths.size());
  for (const FieldPath& path : paths) steps.emplace_back(path.steps);
  RowBuilder builder(*row.table);
  push_combined(builder, *row.table->object, ObjectView(row), ObjectView(donor), steps);
  return builder.finish();
}

}  // namespace wakedb::detail
