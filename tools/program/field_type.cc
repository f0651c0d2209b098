#include "program/field_type.h"

#include <wakedb/row.h>

#include <algorithm>

#include "program/json_parts.h"

namespace wakedb::program {

const FieldDef* member_named(const FieldDef& choice, std::string_view type_json) {
  const std::string name =
      type_json.starts_with('"') ? json_unquoted(type_json) : std::string(type_json);
  try {
    std::string unused;
    const auto number =
        std::get<std::uint64_t>(parse_text(*choice.type_field, name, unused).variant());
    const auto member = std::ranges::find(choice.members, number, &FieldDef::member_number);
    return member != choice.members.end() ? &*member : nullptr;
  } catch (const Error&) {
    return nullptr;
  }
}

const ObjectDef* type_within(std::string_view object, const FieldDef& field) {
  if (field.kind != Kind::choice || object.empty()) return field.object;
  const FieldDef* member = nullptr;
  for_each_json_member(object, [&](const JsonMember& given) {
    if (given.name == field.type_field->name) member = member_named(field, given.value);
  });
  return member != nullptr ? member->object : nullptr;
}

}  // namespace wakedb::program
