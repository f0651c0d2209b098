#include "json/given_fields.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "load/nearest_name.h"
#include "row/scalar.h"

namespace wakedb::detail {
namespace {

void settle_union(const GivenFields& fields, const FieldDef& field, std::uint64_t number,
                  const FieldDef* stored_member) {
  Given& value = fields.given[field.id];
  Given& type = fields.given[field.type_field->id];
  if (value == Given::null && type == Given::nothing) type = Given::null;
  if (value == Given::value || type == Given::nothing) return;
  if (type == Given::null || number == 0) {
    value = Given::null;
  } else if (value == Given::null || stored_member == nullptr ||
             stored_member->member_number != number) {
    refuse(fields.table, {&fields.place, &field},
           fmt::format("{} names a member, so give its value too, even if that is {{}}",
                       field.type_field->name));
  }
}

void settle_copies(const GivenFields& fields, const FieldDef& newest) {
  const FieldDef* with_value = nullptr;
  bool is_named = false;
  for (const FieldDef* field = &newest; field != nullptr; field = field->copied_from) {
    is_named = is_named || fields.given[field->id] != Given::nothing;
    if (fields.given[field->id] != Given::value) continue;
    if (const FieldDef* newer = std::exchange(with_value, field)) {
      refuse(fields.table, {&fields.place, newer},
             fmt::format("it replaces {}, so give only one of the two", field->name));
    }
  }
  for (const FieldDef* field = &newest; is_named && field != nullptr; field = field->copied_from) {
    if (field != with_value) fields.given[field->id] = Given::null;
  }
}

void refuse_field_of_other_member(const TableDef& table, std::string_view name,
                                  const Place& place) {
  if (place.field == nullptr || place.field->member_number == 0) return;
  const FieldDef& type = *place.field->type_field;
  const auto name_of = [&type](const FieldDef& member) {
    std::string text;
    append_scalar(text, type, member.member_number);
    return text;
  };
  for (const FieldDef& member : type.union_field->members) {
    if (std::ranges::count(member.object->fields, name, &FieldDef::name) == 0) continue;
    refuse(table, place,
           fmt::format(R"(field "{0}" belongs to the member {1}, but the union holds {2}; to )"
                       R"(change that, also set "{3}" to "{1}")",
                       name, name_of(member), name_of(*place.field), type.name));
  }
}

}  // namespace

const FieldDef& field_named(const TableDef& table, const ObjectDef& object, std::string_view name,
                            std::size_t next, const Place& place) {
  const std::size_t count = object.fields.size();
  for (std::size_t index = next; index < next + count; ++index) {
    const FieldDef& field = object.fields[index < count ? index : index - count];
    if (field.name == name) return field;
  }
  if (place.secret()) refuse(table, place, "it has an unknown field");
  for (const FieldDef& field : object.fields) {
    if (std::ranges::count(field.other_names, name) == 0) continue;
    refuse(table, place, fmt::format("field \"{}\" was renamed; write \"{}\"", name, field.name));
  }
  refuse_field_of_other_member(table, name, place);
  refuse(table, place,
         "unknown field " + quoted_name(name) + nearest_name_hint(name, object.fields));
}

void settle_linked_fields(const GivenFields& fields, const ObjectDef& object,
                          std::span<const std::uint64_t> union_types,
                          const std::optional<ObjectView>& stored) {
  for (const FieldDef& field : object.fields) {
    if (field.kind == Kind::choice) {
      settle_union(fields, field, union_types[field.id], stored ? stored->form_of(field) : nullptr);
    }
    if (field.copied_from != nullptr && field.copied_to == nullptr) settle_copies(fields, field);
  }
}

}  // namespace wakedb::detail
