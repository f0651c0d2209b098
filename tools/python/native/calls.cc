#include "calls.h"

#include <wakedb/detail/services.h>
#include <wakedb/error.h>

#include <thread>

#include "arguments.h"

namespace wakedb::python {
namespace {

void free_capsule(PyObject* capsule) {
  wakedb_free(PyCapsule_GetContext(capsule));
  free_handle(PyCapsule_GetPointer(capsule, handle_name));
}

Object take_exception() {
  PyObject* type = nullptr;
  PyObject* value = nullptr;
  PyObject* traceback = nullptr;
  PyErr_Fetch(&type, &value, &traceback);
  PyErr_NormalizeException(&type, &value, &traceback);
  if (traceback != nullptr) PyException_SetTraceback(value, traceback);
  Py_XDECREF(type);
  Py_XDECREF(traceback);
  return Object(value);
}

}  // namespace

Object tuple_of_names(wakedb_names names) {
  const Object list(PyList_New(0));
  for (; names != nullptr && *names != nullptr; ++names) append(list, object_of(*names));
  return Object(PyList_AsTuple(list.get()));
}

void raise_error(std::string_view code, std::string_view message, std::uint64_t floor) {
  const Object error = call(package_value("error_for").get(), code, message, floor);
  PyErr_SetObject(reinterpret_cast<PyObject*>(Py_TYPE(error.get())), error.get());
  throw Raised();
}

void raise_error(const wakedb_error& error) {
  raise_error(wakedb_code_name(error.code), error.message, error.floor);
}

Object handle_object(void* handle) {
  PyObject* capsule = PyCapsule_New(handle, handle_name, free_capsule);
  if (capsule == nullptr) free_handle(handle);
  return Object(capsule);
}

void free_handle(void* handle) {
  // Freeing may wait for a function whose thread the exiting interpreter has put to sleep. The
  // package has closed every database by now.
  if (Py_IsInitialized() == 0) return;
  // It may call the program's functions, and Python cannot run those while an error is set.
  PyObject* type = nullptr;
  PyObject* value = nullptr;
  PyObject* traceback = nullptr;
  PyErr_Fetch(&type, &value, &traceback);
  if (hears_signals() && c::may_wait_to_free(handle)) {
    const auto work = detail::for_another_thread([handle] { wakedb_free(handle); });
    const auto hear = [&] {
      if (!hear_signals_until(start_beside(work))) throw Raised();
    };
    // Nothing can be raised from here, so Ctrl-C is reported as it is from any __del__.
    if (!succeeds(hear)) PyErr_WriteUnraisable(nullptr);
  } else {
    const WithoutGil released;
    wakedb_free(handle);
  }
  PyErr_Restore(type, value, traceback);
}

bool hears_signals() { return ::gettid() == ::getpid(); }

void close_or_raise(void* handle) {
  see_through([&](auto slice, auto error) { wakedb_close_within(handle, slice, nullptr, error); });
}

Outcome start_beside(std::function<void()> function) {
  std::packaged_task<void()> task(std::move(function));
  Outcome outcome = task.get_future();
  std::thread(std::move(task)).detach();
  return outcome;
}

bool hear_signals_until(const Outcome& outcome) {
  const auto is_ready = [&outcome] {
    const WithoutGil released;
    return outcome.wait_for(signal_interval) == std::future_status::ready;
  };
  while (!is_ready()) {
    if (PyErr_CheckSignals() != 0) return false;
  }
  return true;
}

Result<wakedb_error> wait_unbroken(std::int64_t timeout_us, const Cancellable& function) {
  Result<wakedb_error> error;
  if (hears_signals()) {
    const std::unique_ptr<wakedb_stop, Free> stop(wakedb_stop_new());
    if (!stop) throw std::bad_alloc();
    wakedb_error* failure = nullptr;
    const Outcome outcome = start_beside(
        detail::for_another_thread([&] { function(timeout_us, stop.get(), &failure); }));
    const bool is_interrupted = !hear_signals_until(outcome);
    if (is_interrupted) {
      const WithoutGil released;
      wakedb_stop_request(stop.get());
      outcome.wait();
    }
    error.reset(failure);
    if (is_interrupted) throw Raised();
  } else {
    error = attempt([&](wakedb_error** out) { function(timeout_us, nullptr, out); });
  }
  if (error && error->code != WAKEDB_TIMED_OUT) raise_error(*error);
  return error;
}

void run_unbroken(std::int64_t timeout_us, const Cancellable& function) {
  if (const auto error = wait_unbroken(timeout_us, function)) raise_error(*error);
}

void call_back(const std::function<void()>& function,
               const std::function<void(Object)>& failed) noexcept {
  if (Py_IsInitialized() == 0) return;
  unless_exiting([&] {
    const PyGILState_STATE state = PyGILState_Ensure();
    if (!succeeds(function) && !(failed && succeeds([&] { failed(take_exception()); }))) {
      PyErr_WriteUnraisable(nullptr);
    }
    PyGILState_Release(state);
  });
}

void release_object(void* context) {
  call_back([context] { Py_DECREF(static_cast<PyObject*>(context)); });
}

void translate_exception() noexcept {
  try {
    try {
      throw;
    } catch (const Error& error) {
      raise_error(to_string(error.code()), error.what(), error.floor().value_or(0));
    }
  } catch (const Raised&) {
    return;
  } catch (const std::bad_alloc&) {
    PyErr_NoMemory();
  } catch (const std::exception& error) {
    PyErr_SetString(PyExc_RuntimeError, error.what());
  }
}

}  // namespace wakedb::python
