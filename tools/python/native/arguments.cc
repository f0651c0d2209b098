#include "arguments.h"

#include <fmt/format.h>

namespace wakedb::python {

std::uint64_t Argument::count(std::uint64_t most) const {
  if (!given()) return 0;
  const Object integer(PyNumber_Index(object_));
  const std::uint64_t number = PyLong_AsUnsignedLongLong(integer.get());
  if (PyErr_Occurred() == nullptr && number <= most) return number;
  PyErr_Clear();
  raise_error("invalid_argument", fmt::format("expected a number from 0 to {}, not {}", most,
                                              text_in(Object(PyObject_Str(integer.get())).get())));
}

double Argument::real() const {
  const double number = given() ? PyFloat_AsDouble(object_) : 0;
  if (PyErr_Occurred() != nullptr) throw Raised();
  return number;
}

const char* Argument::c_string() const {
  if (!given()) return nullptr;
  const std::string_view text = PyBytes_Check(object_) ? bytes_in(object_) : text_in(object_);
  if (text.find('\0') != text.npos) raise_error("invalid_argument", "the text holds a zero byte");
  return text.data();
}

std::int64_t Argument::timeout_us() const {
  if (!given()) return WAKEDB_FOREVER;
  const Object micros = call(package_value("microseconds").get(), Object::share(object_));
  return static_cast<std::int64_t>(Argument(micros.get()).count(INT64_MAX));
}

wakedb_point Argument::point() const {
  if (!given()) return {};
  if (PyIndex_Check(object_) != 0) return {WAKEDB_AT_REVISION, count(), 0};
  const Object micros = call(package_value("since_1970").get(), Object::share(object_));
  return {WAKEDB_AT_TIME, 0, PyLong_AsLongLong(micros.get())};
}

Argument Arguments::operator[](std::size_t index) const {
  if (index >= all_.size()) raise(PyExc_TypeError, "an argument is missing");
  return Argument(all_[index]);
}

Argument Keywords::operator[](const char* name) const {
  PyObject* value = PyDict_GetItemString(dict_, name);
  return Argument(value != nullptr ? value : Py_None);
}

wakedb_names Keywords::names(const char* name) {
  const Argument value = (*this)[name];
  if (!value.given()) return nullptr;
  const Object& all = viewed_.emplace_back(
      PyUnicode_Check(value.get()) ? PyTuple_Pack(1, value.get()) : PySequence_Tuple(value.get()));
  std::vector<const char*>& list = lists_.emplace_back();
  for (Py_ssize_t index = 0; index < PyTuple_Size(all.get()); ++index) {
    const Argument element(PyTuple_GetItem(all.get(), index));
    if (!element.given()) raise(PyExc_TypeError, fmt::format("{} may not hold None", name));
    list.push_back(element.c_string());
  }
  list.push_back(nullptr);
  return list.data();
}

}  // namespace wakedb::python
