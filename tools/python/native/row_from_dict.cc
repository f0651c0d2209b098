#include <fmt/format.h>
#include <wakedb/limits.h>

#include <algorithm>
#include <cmath>

#include "json/given_fields.h"
#include "row/refusal.h"
#include "row/row_builder.h"
#include "row/scalar.h"
#include "rows.h"

namespace wakedb::python {
namespace {

using namespace detail;

bool is_list_or_tuple(PyObject* value) { return PyList_Check(value) || PyTuple_Check(value); }

// Converting an element may run Python code, which could change a list meanwhile.
Object frozen(PyObject* list) { return Object(PySequence_Tuple(list)); }

// Absent if it needs more than 64 bits.
Value integer_in(PyObject* value) {
  int overflow = 0;
  const std::int64_t number = PyLong_AsLongLongAndOverflow(value, &overflow);
  if (overflow == 0) return number;
  const std::uint64_t large = PyLong_AsUnsignedLongLong(value);
  if (PyErr_Occurred() == nullptr) return large;
  PyErr_Clear();
  return {};
}

[[noreturn]] void refuse_value(const TableDef& table, const Place& place, PyObject* value) {
  const FieldDef& field = *place.field;
  const std::string expected = field.kind == Kind::bytes       ? "expected bytes"
                               : field.kind >= Kind::structure ? "expected a dict"
                               : field.kind == Kind::boolean   ? "expected True or False"
                               : field.json ? "expected JSON text, such as json.dumps() gives"
                                            : expected_value(field);
  const bool fits_but_for_range = PyLong_CheckExact(value) && is_integer(field.kind);
  refuse(table, place,
         fits_but_for_range ? expected : fmt::format("{}, not {}", expected, type_name(value)));
}

// The str or bytes that `value` gives a field of text.
Object text_for(const TableDef& table, const Place& place, PyObject* value) {
  if (place.field->kind == Kind::bytes) {
    if (PyBytes_Check(value)) return Object::share(value);
    if (PyByteArray_Check(value) || PyMemoryView_Check(value)) {
      return Object(PyBytes_FromObject(value));
    }
  } else if (PyUnicode_Check(value)) {
    if (PyUnicode_AsUTF8AndSize(value, nullptr) != nullptr) return Object::share(value);
    PyErr_Clear();
    refuse(table, place, "the text holds a surrogate, which UTF-8 cannot");
  }
  refuse_value(table, place, value);
}

std::string_view content_of(const Object& text) {
  return PyBytes_Check(text.get()) ? bytes_in(text.get()) : text_in(text.get());
}

std::uint64_t bits_of_name(const TableDef& table, const Place& place, std::string_view text) {
  const FieldDef& field = *place.field;
  const auto bits = field.time_places ? parse_scalar(field, text) : scalar_bits(field, text);
  if (bits) return *bits;
  refuse(table, place, place.secret() ? expected_value(field) : expected_value(field, text));
}

std::uint64_t bits_for(const TableDef& table, const Place& place, PyObject* value) {
  const FieldDef& field = *place.field;
  Value number;
  if (PyBool_Check(value)) {
    number = value == Py_True;
  } else if (PyLong_Check(value)) {
    number = integer_in(value);
  } else if (PyFloat_Check(value)) {
    const double real = PyFloat_AsDouble(value);
    const bool overflows = std::isfinite(real) && std::isinf(static_cast<float>(real));
    if (field.kind == Kind::float32 && overflows) refuse(table, place, expected_value(field));
    number = real;
  } else if (PyUnicode_Check(value)) {
    if (field.enumeration != nullptr || field.time_places) {
      return bits_of_name(table, place, text_in(value));
    }
  } else if (const Object plain = call(package_value("plain").get(), Object::share(value));
             plain.get() != Py_None) {
    if (!PyUnicode_Check(plain.get()) || field.time_places)
      return bits_for(table, place, plain.get());
  }
  if (const auto bits = scalar_bits(field, number)) return *bits;
  refuse_value(table, place, value);
}

class DictReader {
 public:
  explicit DictReader(const TableDef& table) : table_(table), builder_(table) {}

  EncodedRow read(PyObject* dict) {
    const Place root;
    if (!PyDict_Check(dict)) refuse(table_, root, "expected a dict, not " + type_name(dict));
    read_object(*table_.object, dict, root, 1);
    return {builder_.finish(), redacted_};
  }

 private:
  const FieldDef& find_field(const ObjectDef& object, PyObject* key, std::size_t next,
                             const Place& place) const {
    if (!PyUnicode_Check(key)) {
      refuse(table_, place, "expected a str as a field's name, not " + type_name(key));
    }
    return field_named(table_, object, text_in(key), next, place);
  }

  // By id, and null where the dict gives no value.
  std::vector<Object> values_in(const ObjectDef& object, PyObject* dict, const Place& place,
                                std::vector<Given>& given) {
    std::vector<Object> values(object.fields.size());
    std::size_t next = 0;
    PyObject* key = nullptr;
    PyObject* value = nullptr;
    for (Py_ssize_t at = 0; PyDict_Next(dict, &at, &key, &value) != 0;) {
      const FieldDef& field = find_field(object, key, next, place);
      next = std::size_t{field.id} + 1;
      if (is_hidden(field, Hide::for_events) && value == package_value("HIDDEN").get()) {
        redacted_ = true;
        continue;
      }
      given[field.id] = value == Py_None ? Given::null : Given::value;
      values[field.id] = value == Py_None ? Object() : Object::share(value);
    }
    return values;
  }

  void read_object(const ObjectDef& object, PyObject* dict, const Place& place, std::size_t depth) {
    if (depth > limits::nesting_depth) refuse_depth(table_, place);
    std::vector<Given> given(object.fields.size());
    const std::vector<Object> values = values_in(object, dict, place, given);
    const RowBuilder::Mark start = builder_.mark();
    if (object.is_struct) builder_.push_struct(object);
    std::vector<std::uint64_t> union_types;
    for (const FieldDef& field : object.fields) {
      if (field.kind == Kind::choice) {
        union_types.resize(object.fields.size());
        const Object& type = values[field.type_field->id];
        if (type) union_types[field.id] = bits_for(table_, {&place, field.type_field}, type.get());
      }
      PyObject* value = values[field.id].get();
      if (value == nullptr) continue;
      const FieldDef& form = field.kind == Kind::choice
                                 ? chosen_member(union_types[field.id], {&place, &field})
                                 : field;
      field.vector ? read_vector(value, {&place, &field}, depth)
                   : read_value(value, {&place, &form}, depth);
      object.is_struct ? builder_.set_member(object, field) : builder_.set_field(field);
    }
    if (object.is_struct) return;
    settle_linked_fields({table_, place, given}, object, union_types, std::nullopt);
    for (const FieldPath& part : table_.primary_key) {
      if (depth == 1 && !values[part.leaf().id]) refuse_missing_key(table_, part);
    }
    builder_.end_table(start);
  }

  const FieldDef& chosen_member(std::uint64_t number, const Place& place) const {
    if (const FieldDef* member = member_of(*place.field, number)) return *member;
    refuse(table_, place,
           fmt::format("a union needs the name of its member beside it, in \"{}\"",
                       place.field->type_field->name));
  }

  void read_vector(PyObject* value, const Place& place, std::size_t depth) {
    if (!is_list_or_tuple(value)) refuse(table_, place, "expected a list, not " + type_name(value));
    const Object elements = frozen(value);
    const auto size = static_cast<std::size_t>(PyTuple_Size(elements.get()));
    const std::size_t length = place.field->array_length;
    if (length != 0 && size != length) {
      refuse(table_, place, fmt::format("expected {} elements, not {}", length, size));
    }
    const RowBuilder::Mark start = builder_.mark();
    for (std::size_t index = 0; index < size; ++index) {
      read_value(PyTuple_GetItem(elements.get(), static_cast<Py_ssize_t>(index)),
                 {place.parent, place.field, index}, depth);
    }
    if (length == 0) builder_.end_vector(*place.field, start);
  }

  void read_value(PyObject* value, const Place& place, std::size_t depth) {
    const FieldDef& field = *place.field;
    if (is_scalar(field.kind)) {
      builder_.push_scalar(field.kind, bits_for(table_, place, value));
    } else if (is_text(field.kind)) {
      builder_.push_text(field.kind, content_of(text_for(table_, place, value)));
    } else if (PyDict_Check(value)) {
      read_object(*field.object, value, place, field.kind == Kind::table ? depth + 1 : depth);
    } else {
      refuse_value(table_, place, value);
    }
  }

  const TableDef& table_;
  RowBuilder builder_;
  bool redacted_ = false;
};

}  // namespace

EncodedRow row_from_dict(const TableDef& table, PyObject* dict) {
  return DictReader(table).read(dict);
}

void KeyValues::add_all(PyObject* parts) {
  if (!is_list_or_tuple(parts)) return values_.push_back(next(parts));
  const Object all = frozen(parts);
  for (Py_ssize_t index = 0; index < PyTuple_Size(all.get()); ++index) {
    values_.push_back(next(PyTuple_GetItem(all.get(), index)));
  }
}

Value KeyValues::next(PyObject* part) {
  if (values_.size() == fields_.size()) {
    refuse(table_, Place{}, fmt::format("too many key parts: the key has {}", fields_.size()));
  }
  if (part == Py_None) return {};
  const Place place{nullptr, &fields_[values_.size()].leaf()};
  const Kind kind = place.field->kind;
  if (is_scalar(kind)) return scalar_value(kind, bits_for(table_, place, part));
  return content_of(viewed_.emplace_back(text_for(table_, place, part)));
}

}  // namespace wakedb::python
