#pragma once

#include <Python.h>
#include <unistd.h>

#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

/// References, errors and the GIL, over CPython's stable ABI. All of it needs the GIL.
namespace wakedb::python {

/// Thrown once Python's own error has been set.
struct Raised {};

[[noreturn]] void raise(PyObject* type, std::string_view message);

/// Runs code that may have to wait for the GIL, and that throws nothing. Once the interpreter is
/// exiting, such a wait ends a daemon thread by unwinding its stack, which C++ does not survive. So
/// the thread sleeps here until the process ends, as it does by itself from Python 3.14 on.
void unless_exiting(const auto& function) {
  struct Trap {
    bool is_set = true;
    ~Trap() {
      while (is_set) ::pause();
    }
  } trap;
  function();
  trap.is_set = false;
}

/// Owns a reference.
class Object {
 public:
  Object() = default;
  /// Takes what one of Python's calls returned. Throws Raised if that is null.
  explicit Object(PyObject* owned) : pointer_(owned) {
    if (owned == nullptr) throw Raised();
  }
  static Object share(PyObject* borrowed) { return Object(Py_NewRef(borrowed)); }
  Object(Object&& other) noexcept : pointer_(other.release()) {}
  Object& operator=(Object&& other) noexcept {
    std::swap(pointer_, other.pointer_);
    return *this;
  }
  ~Object() {
    // A thread that the exiting interpreter is unwinding comes here without the GIL.
    if (pointer_ != nullptr && Py_IsInitialized() != 0) {
      unless_exiting([this] { Py_DECREF(pointer_); });
    }
  }

  explicit operator bool() const { return pointer_ != nullptr; }
  PyObject* get() const { return pointer_; }
  PyObject* release() { return std::exchange(pointer_, nullptr); }

 private:
  PyObject* pointer_ = nullptr;
};

/// For the calls that return a negative number when they fail.
inline int checked(int result) {
  if (result < 0) throw Raised();
  return result;
}

/// Lets other threads run Python while it lives.
class WithoutGil {
 public:
  WithoutGil() : state_(PyEval_SaveThread()) {}
  WithoutGil(const WithoutGil&) = delete;
  WithoutGil& operator=(const WithoutGil&) = delete;
  ~WithoutGil();

 private:
  PyThreadState* state_;
};

inline Object none() { return Object::share(Py_None); }
inline Object object_of(Object&& object) { return std::move(object); }
inline Object object_of(const Object& object) { return Object::share(object.get()); }
inline Object object_of(std::same_as<bool> auto flag) { return Object(PyBool_FromLong(flag)); }
inline Object object_of(std::signed_integral auto number) {
  return Object(PyLong_FromLongLong(number));
}
template <std::unsigned_integral Number>
  requires(!std::same_as<Number, bool>)
Object object_of(Number number) {
  return Object(PyLong_FromUnsignedLongLong(number));
}
inline Object object_of(std::floating_point auto number) {
  return Object(PyFloat_FromDouble(number));
}
/// A str. Bytes that are not UTF-8 are kept in the way that Python keeps them in a file's name.
inline Object object_of(std::string_view text) {
  return Object(PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "surrogateescape"));
}
template <typename T>
Object object_of(const std::optional<T>& value) {
  return value ? object_of(*value) : none();
}
inline Object bytes_of(std::string_view bytes) {
  return Object(PyBytes_FromStringAndSize(bytes.data(), std::ssize(bytes)));
}

/// A str that is made once and kept, for the few names that a schema has.
Object name_of(std::string_view name);

template <typename... Items>
Object tuple_of(Items&&... items) {
  return Object(PyTuple_Pack(sizeof...(items), object_of(std::forward<Items>(items)).get()...));
}

inline void append(const Object& list, const Object& item) {
  checked(PyList_Append(list.get(), item.get()));
}

/// The UTF-8 of a str, which lives as long as it does, and is followed by a zero byte.
std::string_view text_in(PyObject* text);
std::string_view bytes_in(PyObject* bytes);
/// The name of an object's type, for messages.
std::string type_name(PyObject* object);

template <typename... Arguments>
Object call(PyObject* function, Arguments&&... arguments) {
  const Object all = tuple_of(std::forward<Arguments>(arguments)...);
  PyObject* result = nullptr;
  unless_exiting([&] { result = PyObject_CallObject(function, all.get()); });
  return Object(result);
}

Object attribute(PyObject* object, const char* name);
void set_attribute(PyObject* object, const char* name, const Object& value);

/// Something that the package's own Python code defines, in wakedb._values.
Object package_value(const char* name);

}  // namespace wakedb::python
