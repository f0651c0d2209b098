#include "row/copied_values.h"
#include "row/scalar.h"
#include "rows.h"

namespace wakedb::python {
namespace {

using namespace detail;

Object scalar_object(const FieldDef& field, std::uint64_t bits) {
  if (field.enumeration != nullptr) {
    std::string text;
    append_scalar(text, field, bits, "\"");
    // A number that has no name is not quoted.
    if (text.starts_with('"')) return object_of(std::string_view(text).substr(1, text.size() - 2));
  }
  const Value value = scalar_value(field.kind, bits);
  if (field.kind == Kind::boolean) return object_of(bits != 0);
  if (is_float(field.kind)) return object_of(std::get<double>(value.variant()));
  if (is_signed_integer(field.kind)) return object_of(std::get<std::int64_t>(value.variant()));
  return object_of(bits);
}

Object text_object(const FieldDef& field, std::string_view text) {
  return field.kind == Kind::bytes ? bytes_of(text) : object_of(text);
}

Object list_of(std::size_t size, const auto& element) {
  Object list(PyList_New(0));
  for (std::size_t index = 0; index < size; ++index) append(list, element(index));
  return list;
}

Object object_dict(const ObjectDef& definition, const char* slot, Hide hide);

Object value_object(const FieldDef& field, const char* slot, Hide hide) {
  if (is_scalar(field.kind)) return scalar_object(field, bits_or_default(field, slot));
  if (is_text(field.kind)) return text_object(field, text_or_default(field, slot));
  return object_dict(*field.object, slot, hide);
}

Object copied_object(const ObjectView& view, const FieldDef& field) {
  const std::vector<Value> values = copied_values(view, field).value_or(std::vector<Value>());
  const auto one = [&](std::size_t index) {
    const Value& value = values.at(index);
    return is_text(field.kind) ? text_object(field, std::get<std::string_view>(value.variant()))
                               : scalar_object(field, scalar_bits(field, value).value_or(0));
  };
  return field.vector ? list_of(values.size(), one) : one(0);
}

Object field_object(const ObjectView& view, const FieldDef& field, Hide hide) {
  if (field.copied_from != nullptr) return copied_object(view, field);
  if (!field.vector) return value_object(*view.form_of(field), view.slot(field), hide);
  const VectorView elements(field, view.slot(field));
  return list_of(elements.size(), [&](std::size_t index) {
    return value_object(field, elements.slot(index), hide);
  });
}

Object object_dict(const ObjectDef& definition, const char* slot, Hide hide) {
  const ObjectView view(definition, slot);
  Object dict(PyDict_New());
  for (const FieldDef& field : definition.fields) {
    const bool hidden = is_hidden(field, hide);
    if (hidden ? field.copied_to != nullptr : !shows_value(view, field)) continue;
    const Object value = hidden ? package_value("HIDDEN") : field_object(view, field, hide);
    checked(PyDict_SetItem(dict.get(), name_of(field.name).get(), value.get()));
  }
  return dict;
}

}  // namespace

Object dict_of(const Row& row, Hide hide) {
  return object_dict(*row.table->object, row.bytes.data(), hide);
}

Object key_of(const Row& row) {
  const std::vector<FieldPath>& parts = row.table->primary_key;
  const auto part = [&](std::size_t index) {
    return field_object(ObjectView(row), parts[index].leaf(), Hide::nothing);
  };
  if (parts.size() == 1) return part(0);
  return Object(PyList_AsTuple(list_of(parts.size(), part).get()));
}

}  // namespace wakedb::python
