#include "hidden_values.h"

#include <wakedb/json.h>

#include <algorithm>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "program/field_type.h"
#include "program/json_parts.h"

namespace wakedb::cli {
namespace {

struct HiddenPlace {
  std::string path = {};
  bool in_vector = false;
  bool in_secret = false;
};

struct HiddenValue {
  const ObjectDef& owner;
  const FieldDef& field;
  std::string_view json;
  const HiddenPlace& place;
};

// `json` is an object of this type or an array of them. Each field of a secret table is hidden too.
void for_each_hidden(const ObjectDef& type, std::string_view json, Hide hide,
                     const std::function<void(const HiddenValue&)>& visit,
                     const HiddenPlace& place = {}) {
  const bool omits = hide == Hide::for_events;
  if (type.is_struct) return;
  if (!place.in_secret && !type.holds_secret && !(omits && type.holds_event_omit)) return;
  if (json.starts_with('[')) {
    program::for_each_json_element(json, [&](std::string_view element) {
      for_each_hidden(type, element, hide, visit, {place.path, true, place.in_secret});
    });
  }
  if (!json.starts_with('{')) return;
  program::for_each_json_member(json, [&](const program::JsonMember& member) {
    const auto field = std::ranges::find(type.fields, member.name, &FieldDef::name);
    if (field == type.fields.end()) return;
    const bool is_secret = place.in_secret || field->secret;
    if (is_secret || (omits && field->event_omit)) visit({type, *field, member.value, place});
    const ObjectDef* inner = program::type_within(json, *field);
    if (inner == nullptr) return;
    for_each_hidden(*inner, member.value, hide, visit,
                    {place.path + field->name + '.', place.in_vector, is_secret});
  });
}

// A number is printed even if it was never set, so it holds something only if it is not its
// default.
class PrintedDefaults {
 public:
  bool is_held(const HiddenValue& value) {
    if (!value.field.json && (value.json == R"("")" || value.json == "[]")) return false;
    std::string& defaults = defaults_[&value.owner];
    if (defaults.empty()) {
      const TableDef keyless = keyless_table(value.owner);
      const RowBuffer blank = key_from_json(keyless, "[]");
      defaults = to_json(blank.row(), Hide::nothing);
    }
    return std::ranges::none_of(program::json_members(defaults), [&](const auto& member) {
      return member.name == value.field.name && member.value == value.json;
    });
  }

 private:
  std::map<const ObjectDef*, std::string> defaults_;
};

// Sorted. Each is known by its path, and in a vector by its value too.
std::vector<std::string> secrets_held(const Row& row, PrintedDefaults& defaults) {
  std::vector<std::string> secrets;
  const auto add = [&](const HiddenValue& value) {
    if (!defaults.is_held(value)) return;
    std::string& secret = secrets.emplace_back(value.place.path + value.field.name);
    if (value.place.in_vector) secret.append("=").append(value.json);
  };
  for_each_hidden(*row.table->object, to_json(row, Hide::nothing), Hide::secrets, add);
  std::ranges::sort(secrets);
  return secrets;
}

}  // namespace

FieldSet hidden_fields_named(const ObjectDef& type, std::string_view object, Hide hide) {
  FieldSet fields;
  for_each_hidden(type, object, hide, [&](const HiddenValue& value) {
    if (!value.place.in_secret) fields.insert(&value.field);
  });
  return fields;
}

FieldSet hidden_fields_held(const ObjectDef& type, std::string_view object, Hide hide) {
  FieldSet fields;
  PrintedDefaults defaults;
  for_each_hidden(type, object, hide, [&](const HiddenValue& value) {
    if (!value.place.in_secret && defaults.is_held(value)) fields.insert(&value.field);
  });
  return fields;
}

bool loses_secrets(const Row& before, const Row& after) {
  if (!needs_redaction(before, Hide::secrets)) return false;
  PrintedDefaults defaults;
  return !std::ranges::includes(secrets_held(after, defaults), secrets_held(before, defaults));
}

TableDef keyless_table(const ObjectDef& type) {
  TableDef table;
  table.object = &type;
  return table;
}

}  // namespace wakedb::cli
