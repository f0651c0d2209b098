#include "json/given_fields.h"

#include <fmt/format.h>

#include <utility>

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

}  // namespace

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
