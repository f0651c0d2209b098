#include "load/schema_data.h"

#include <array>

#include "load/field_layout.h"

namespace wakedb {
namespace {

// Tables may refer to each other in a circle, so this repeats until nothing changes.
void spread_mark(std::vector<ObjectDef>& objects, bool FieldDef::* mark, bool ObjectDef::* holds) {
  for (bool changed = true; changed;) {
    changed = false;
    for (ObjectDef& object : objects) {
      for (const FieldDef& field : object.fields) {
        const auto has_it_within = [&](const FieldDef& form) {
          return form.object != nullptr && form.object->*holds;
        };
        if (!(object.*holds) &&
            (field.*mark || std::ranges::any_of(detail::forms_of(field), has_it_within))) {
          object.*holds = changed = true;
        }
      }
    }
  }
}

void link_fields(std::vector<FieldDef>& fields) {
  for (FieldDef& field : fields) {
    if (field.copied_from != nullptr) fields[field.copied_from->id].copied_to = &field;
    if (field.kind != Kind::choice) continue;
    field.type_field = &fields[field.id - 1];
    fields[field.id - 1].union_field = &field;
    for (FieldDef& member : field.members) {
      member.name = field.name;
      member.id = field.id;
      member.kind = Kind::table;
      member.secret = field.secret;
      member.type_field = field.type_field;
    }
  }
}

}  // namespace

void detail::SchemaData::link() {
  for (ObjectDef& object : objects) link_fields(object.fields);
  spread_mark(objects, &FieldDef::secret, &ObjectDef::holds_secret);
  spread_mark(objects, &FieldDef::event_omit, &ObjectDef::holds_event_omit);
  for (TableDef& table : tables) {
    table.owner = this;
    table.ordinal = static_cast<std::size_t>(&table - tables.data());
    for (IndexDef& index : table.indexes) {
      index.table = &table;
      index.ordinal = static_cast<std::size_t>(&index - table.indexes.data());
      for (std::size_t i = 0; i < index.fields.size(); ++i) {
        if (loading::vectors_on(index.fields[i]) > 0) index.vector_field = i;
      }
    }
  }
}

namespace loading {

std::string type_name(const FieldDef& field) {
  static constexpr std::array names = {"bool",   "byte",   "ubyte",  "short", "ushort",
                                       "int",    "uint",   "long",   "ulong", "float",
                                       "double", "string", "[ubyte]"};
  if (field.kind == Kind::choice) return field.type_field->enumeration->name;
  const std::string element = field.object != nullptr ? field.object->name
                              : field.enumeration != nullptr
                                  ? field.enumeration->name
                                  : names.at(static_cast<std::size_t>(field.kind));
  if (field.array_length != 0)
    return "[" + element + ":" + std::to_string(field.array_length) + "]";
  return field.vector ? "[" + element + "]" : element;
}

std::string names_of(std::span<const FieldPath> paths) {
  std::string names;
  for (const FieldPath& path : paths) names += (names.empty() ? "" : ",") + path.name;
  return names;
}

std::size_t vectors_on(const FieldPath& path) {
  return static_cast<std::size_t>(std::ranges::count_if(path.steps, &FieldDef::vector));
}

bool reaches_secret(const FieldPath& path) {
  return std::ranges::any_of(path.steps, &FieldDef::secret);
}

}  // namespace loading
}  // namespace wakedb
