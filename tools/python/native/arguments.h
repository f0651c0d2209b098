#pragma once

#include <wakedb/wakedb_c.h>

#include <cstdint>
#include <list>
#include <span>
#include <vector>

#include "calls.h"

/// What Python passes to the module's functions. A value of the wrong type raises TypeError.
namespace wakedb::python {

inline constexpr const char* handle_name = "wakedb.handle";

/// It borrows its object. None stands for the C API's default.
class Argument {
 public:
  explicit Argument(PyObject* object) : object_(object) {}

  PyObject* get() const { return object_; }
  bool given() const { return object_ != Py_None; }
  bool flag() const { return checked(PyObject_IsTrue(object_)) != 0; }
  std::uint64_t count(std::uint64_t most = UINT64_MAX) const;
  std::uint32_t small_count() const { return static_cast<std::uint32_t>(count(UINT32_MAX)); }
  double real() const;
  /// Of a str or bytes, which must hold no zero.
  const char* c_string() const;
  /// From seconds or a timedelta. None is WAKEDB_FOREVER.
  std::int64_t timeout_us() const;
  /// For an option, in which 0 would mean the default. So the least that it gives is 1.
  std::int64_t duration_us() const { return given() ? std::max<std::int64_t>(timeout_us(), 1) : 0; }
  /// From a revision or a datetime.
  wakedb_point point() const;

  template <typename T = void>
  T* handle() const {
    void* pointer = PyCapsule_GetPointer(object_, handle_name);
    if (pointer == nullptr) throw Raised();
    return static_cast<T*>(pointer);
  }

 private:
  PyObject* object_;
};

class Arguments {
 public:
  explicit Arguments(std::span<PyObject* const> all) : all_(all) {}
  Argument operator[](std::size_t index) const;
  std::span<PyObject* const> all() const { return all_; }

 private:
  std::span<PyObject* const> all_;
};

/// Options by name, from a dict that only this call has.
class Keywords {
 public:
  explicit Keywords(Argument dict) : dict_(dict.get()) {}

  Argument operator[](const char* name) const;
  /// Of any iterable of strings, or of a single one. The list lives as long as this object.
  wakedb_names names(const char* name);

 private:
  PyObject* dict_;
  std::vector<Object> viewed_;
  std::list<std::vector<const char*>> lists_;
};

/// What a function returns to Python, which is null if it raised.
PyObject* returned_by(const auto& function) {
  PyObject* result = nullptr;
  unless_exiting([&] { succeeds([&] { result = function().release(); }); });
  return result;
}

/// The entry in a table for a function, or for a method, which is also given its object.
template <auto Function>
PyMethodDef method(const char* name) {
  const auto enter = +[]([[maybe_unused]] PyObject* self, PyObject* const* all, Py_ssize_t count) {
    const Arguments arguments({all, static_cast<std::size_t>(count)});
    if constexpr (std::invocable<decltype(Function), Arguments>) {
      return returned_by([&] { return Function(arguments); });
    } else {
      return returned_by([&] { return Function(self, arguments); });
    }
  };
  return {name, reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(enter)), METH_FASTCALL,
          nullptr};
}

using Methods = std::vector<PyMethodDef>;
Methods database_methods();
Methods table_methods();
Methods writing_methods();
Methods feed_methods();
Methods reconciler_methods();
Methods sql_methods();

/// The class whose `with` block is a transaction.
Object new_writing_class();

}  // namespace wakedb::python
