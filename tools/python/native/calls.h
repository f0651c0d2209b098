#pragma once

#include <wakedb/detail/c_bridge.h>
#include <wakedb/wakedb_c.h>

#include <algorithm>
#include <chrono>
#include <exception>
#include <functional>
#include <future>
#include <memory>
#include <string_view>

#include "interpreter.h"

/// How the module calls the C API: without the GIL, with Ctrl-C heard and failures raised.
namespace wakedb::python {

/// How long Ctrl-C may go unheard.
inline constexpr std::chrono::microseconds signal_interval = std::chrono::milliseconds(50);

struct Free {
  void operator()(const void* result) const { wakedb_free(result); }
};
template <typename T>
using Result = std::unique_ptr<const T, Free>;

inline std::string_view view_of(wakedb_bytes bytes) { return {bytes.data, bytes.size}; }
Object tuple_of_names(wakedb_names names);

/// Raises the package's exception for a code.
[[noreturn]] void raise_error(std::string_view code, std::string_view message,
                              std::uint64_t floor = 0);
[[noreturn]] void raise_error(const wakedb_error& error);

/// Gives a handle to Python, which frees it with the last reference. A call's arguments hold
/// references, so that comes after every other use, as the C API requires. The capsule's context is
/// null, or a result that is freed with it.
Object handle_object(void* handle);
/// Frees one, without the GIL. An exception that is on its way up is left as it is.
void free_handle(void* handle);

/// Python runs its signal handlers on the main thread alone.
bool hears_signals();

/// Calls `function` with a place for its error, and returns that.
Result<wakedb_error> attempt(const auto& function) {
  const WithoutGil released;
  wakedb_error* error = nullptr;
  function(&error);
  return Result<wakedb_error>(error);
}

template <typename Function, typename... Arguments>
void run(Function function, Arguments... arguments) {
  const auto error = attempt([&](wakedb_error** out) { function(arguments..., out); });
  if (error) raise_error(*error);
}

/// For a call whose last argument but one receives a result, which may be null.
template <typename T, typename Function, typename... Arguments>
Result<T> fetch(Function function, Arguments... arguments) {
  const T* result = nullptr;
  run(function, arguments..., &result);
  return Result<T>(result);
}

/// The same for a handle.
template <typename T, typename Function, typename... Arguments>
Object open_handle(Function function, Arguments... arguments) {
  T* handle = nullptr;
  run(function, arguments..., &handle);
  return handle_object(handle);
}

/// Repeats `function(timeout_us, error)`, a call on `handle`, with short timeouts, and runs
/// Python's signal handlers in between. Returns the error if `timeout_us` passes, and raises any
/// other.
Result<wakedb_error> wait_for(const void* handle, std::int64_t timeout_us, const auto& function) {
  using std::chrono::microseconds;
  using std::chrono::steady_clock;
  microseconds left = timeout_us < 0 ? microseconds::max() : microseconds(timeout_us);
  for (;;) {
    const microseconds slice = std::min(left, signal_interval);
    const steady_clock::time_point start = steady_clock::now();
    auto error = attempt([&](wakedb_error** out) { function(slice.count(), out); });
    if (!error) return error;
    const auto spent = std::chrono::ceil<microseconds>(steady_clock::now() - start);
    // One that comes early is not this slice's, but a failure under the database's lock_timeout.
    if (error->code != WAKEDB_TIMED_OUT || spent < slice / 2) raise_error(*error);
    left -= spent;
    if (left.count() <= 0) return error;
    checked(PyErr_CheckSignals());
    if (timeout_us < 0 && c::is_in_own_write(handle)) {
      // The library refuses to wait for ever for a commit that this thread itself rules out.
      run(function, WAKEDB_FOREVER);
      return nullptr;
    }
  }
}

/// The same, but it raises when the time is up too.
void wait_or_raise(const void* handle, std::int64_t timeout_us, const auto& function) {
  if (const auto error = wait_for(handle, timeout_us, function)) raise_error(*error);
}

/// Repeats `function(timeout_us, error)`, which commits or closes, until that has ended. If a
/// signal handler raises meanwhile, the work goes on alone. `unfinished` is called before any can.
void see_through(const auto& function, const std::function<void()>& unfinished = [] {}) {
  const std::int64_t slice_us = hears_signals() ? signal_interval.count() : WAKEDB_FOREVER;
  while (const auto error = attempt([&](wakedb_error** out) { function(slice_us, out); })) {
    if (error->code != WAKEDB_UNFINISHED) raise_error(*error);
    unfinished();
    checked(PyErr_CheckSignals());
  }
}

void close_or_raise(void* handle);

using Outcome = std::future<void>;

/// Runs `function` on a thread that nobody joins.
Outcome start_beside(std::function<void()> function);
/// Runs Python's signal handlers until the outcome is ready. False if one of them raises first.
bool hear_signals_until(const Outcome& outcome);

using Cancellable = std::function<void(std::int64_t timeout_us, wakedb_stop*, wakedb_error**)>;

/// As wait_for(), for a function that would lose its progress each time it was repeated.
Result<wakedb_error> wait_unbroken(std::int64_t timeout_us, const Cancellable& function);
/// The same, but it raises when the time is up too.
void run_unbroken(std::int64_t timeout_us, const Cancellable& function);

/// The same for `function(timeout_us, stop, handle, error)`.
template <typename T>
Object open_unbroken(std::int64_t timeout_us, const auto& function) {
  // It may have opened just as Ctrl-C came.
  std::unique_ptr<void, void (*)(void*)> opened(nullptr, free_handle);
  run_unbroken(timeout_us, [&](auto limit, auto stop, auto out) {
    T* handle = nullptr;
    function(limit, stop, &handle, out);
    opened.reset(handle);
  });
  return handle_object(opened.release());
}

/// Runs `function` with the GIL, on a thread of the library's. If it raises, `failed` is given the
/// exception. Neither runs once the interpreter is exiting.
void call_back(const std::function<void()>& function,
               const std::function<void(Object exception)>& failed = {}) noexcept;

/// As the C API's `release`, for a context that is a reference.
void release_object(void* context);

/// Sets Python's error from the C++ exception that is being handled.
void translate_exception() noexcept;

/// Runs `function`, and turns what it throws into Python's error.
bool succeeds(const auto& function) {
  // With `catch (...)` it would also catch the unwinding that unless_exiting() is waiting for.
  try {
    function();
    return true;
  } catch (const Raised&) {
    return false;
  } catch (const std::exception&) {
    translate_exception();
    return false;
  }
}

}  // namespace wakedb::python
