#include "load/schema_data.h"

#include <array>

namespace wakedb {
namespace {

// Tables may refer to each other in a circle, so this repeats until nothing changes.
void spread_mark(std::vector<ObjectDef>& objects, bool FieldDef::* mark, bool ObjectDef::* holds) {
  for (bool changed = true; changed;) {
    changed = false;
    for (ObjectDef& object : objects) {
      for (const FieldDef& field : object.fields) {
        if (!(object.*holds) &&
            (field.*mark || (field.object != nullptr && field.object->*holds))) {
          object.*holds = changed = true;
        }
      }
    }
  }
}

}  // namespace

void detail::SchemaData::link() {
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
  const std::string element = field.object != nullptr ? field.object->name
                              : field.enumeration != nullptr
                                  ? field.enumeration->name
                                  : names.at(static_cast<std::size_t>(field.kind));
  return field.vector ? "[" + element + "]" : element;
}

std::size_t vectors_on(const FieldPath& path) {
  return static_cast<std::size_t>(std::ranges::count_if(path.steps, &FieldDef::vector));
}

bool reaches_secret(const FieldPath& path) {
  return std::ranges::any_of(path.steps, &FieldDef::secret);
}

}  // namespace loading
}  // namespace wakedb
