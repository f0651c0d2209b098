#include "interpreter.h"

#include <unordered_map>

namespace wakedb::python {

void raise(PyObject* type, std::string_view message) {
  PyErr_SetObject(type, object_of(message).get());
  throw Raised();
}

WithoutGil::~WithoutGil() {
  unless_exiting([this] { PyEval_RestoreThread(state_); });
}

Object name_of(std::string_view name) {
  // It is never destroyed, since that would happen after the interpreter has gone.
  static auto* const names = new std::unordered_map<std::string_view, PyObject*>;
  if (const auto known = names->find(name); known != names->end()) {
    return Object::share(known->second);
  }
  PyObject* made = object_of(name).release();
  PyUnicode_InternInPlace(&made);
  names->emplace(text_in(made), made);
  return Object::share(made);
}

std::string_view text_in(PyObject* text) {
  if (!PyUnicode_Check(text)) raise(PyExc_TypeError, "expected a str, not " + type_name(text));
  Py_ssize_t size = 0;
  const char* data = PyUnicode_AsUTF8AndSize(text, &size);
  if (data == nullptr) throw Raised();
  return {data, static_cast<std::size_t>(size)};
}

std::string_view bytes_in(PyObject* bytes) {
  char* data = nullptr;
  Py_ssize_t size = 0;
  checked(PyBytes_AsStringAndSize(bytes, &data, &size));
  return {data, static_cast<std::size_t>(size)};
}

std::string type_name(PyObject* object) {
  return std::string(text_in(Object(PyType_GetName(Py_TYPE(object))).get()));
}

Object attribute(PyObject* object, const char* name) {
  return Object(PyObject_GetAttr(object, name_of(name).get()));
}

void set_attribute(PyObject* object, const char* name, const Object& value) {
  checked(PyObject_SetAttr(object, name_of(name).get(), value.get()));
}

Object package_value(const char* name) {
  static PyObject* module = nullptr;
  if (module == nullptr) module = Object(PyImport_ImportModule("wakedb._values")).release();
  return attribute(module, name);
}

}  // namespace wakedb::python
