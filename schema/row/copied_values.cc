#include "row/copied_values.h"

#include <wakedb/detail/evolution.h>

#include "row/scalar.h"

namespace wakedb {
namespace {

using namespace detail;

// The loader has made sure that this loses nothing.
Value converted(const FieldDef& field, const FieldDef& holder, const char* slot) {
  if (is_text(holder.kind)) return text_or_default(holder, slot);
  const std::uint64_t bits = bits_or_default(holder, slot);
  if (holder.kind == field.kind) return scalar_value(field.kind, bits);
  const Value value = holder.kind == Kind::boolean ? Value(bits) : scalar_value(holder.kind, bits);
  if (is_scalar(field.kind)) return scalar_value(field.kind, scalar_bits(field, value).value_or(0));
  const auto* signed_number = std::get_if<std::int64_t>(&value.variant());
  return signed_number != nullptr ? std::to_string(*signed_number) : std::to_string(bits);
}

bool has_unknown_copy(const ObjectDef& object, const char* object_slot, const ObjectDef& known) {
  const ObjectView view(object, object_slot);
  for (const FieldDef& field : object.fields) {
    const char* slot = view.slot(field);
    if (slot == nullptr) continue;
    if (field.id >= known.fields.size()) {
      for (const FieldDef* old = field.copied_from; old != nullptr; old = old->copied_from) {
        if (old->id < known.fields.size()) return true;
      }
      continue;
    }
    const FieldDef* form = view.form_of(field);
    const FieldDef* known_form = view.form_of(known.fields[field.id]);
    if (form == nullptr || known_form == nullptr || form->kind != Kind::table) continue;
    const auto is_in = [&](const char* table) {
      return has_unknown_copy(*form->object, table, *known_form->object);
    };
    if (any_value(*form, slot, is_in)) return true;
  }
  return false;
}

}  // namespace

std::optional<std::vector<Value>> detail::copied_values(const ObjectView& view,
                                                        const FieldDef& field) {
  const FieldDef& holder = view.holder_of(field);
  const char* slot = view.slot(holder);
  if (slot == nullptr && !is_never_absent(field)) return std::nullopt;
  std::vector<Value> values;
  any_value(holder, slot, [&](const char* one) {
    values.push_back(converted(field, holder, one));
    return false;
  });
  return values;
}

void detail::refuse_unknown_copy(const Row& row, const TableDef& known) {
  if (!has_unknown_copy(*row.table->object, row.bytes.data(), *known.object)) return;
  throw Error(ErrorCode::schema_mismatch,
              "this program would misread a row of table \"" + known.name + "\", because " +
                  fit_of(known, *row.table).missed_copy + ": build it with the database's schema");
}

}  // namespace wakedb
