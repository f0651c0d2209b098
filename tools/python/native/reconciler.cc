// Reconcilers. The context of their functions is a dict of Python's own, by name.

#include "tables.h"

namespace wakedb::python {
namespace {

constexpr const char* stop_name = "wakedb.stop";

/// Keeps Python's state for one of a reconciler's threads until that ends. With a new one for each
/// call, threading.local would forget everything, and the child of a fork could find Python's list
/// of threads locked.
class KeptThreadState {
 public:
  KeptThreadState() { PyGILState_Ensure(); }
  KeptThreadState(const KeptThreadState&) = delete;
  KeptThreadState& operator=(const KeptThreadState&) = delete;
  ~KeptThreadState() {
    if (Py_IsInitialized() == 0) return;
    unless_exiting([this] {
      PyEval_RestoreThread(state_);
      PyGILState_Release(PyGILState_UNLOCKED);
    });
  }

 private:
  PyThreadState* const state_ = PyThreadState_Get();
};

PyObject* function_in(void* context, const char* name) {
  thread_local const KeptThreadState kept;
  return Keywords(Argument(static_cast<PyObject*>(context)))[name].get();
}

void reply_with_exception(wakedb_reply* reply, const Object& exception) {
  const Object reason = call(package_value("reason_for").get(), exception);
  wakedb_reply_reason(reply, Argument(reason.get()).c_string());
}

/// Lends an attempt's stop to Python, which may keep the capsule for longer than the stop lasts.
class LentStop {
 public:
  explicit LentStop(wakedb_stop* stop) : capsule_(PyCapsule_New(stop, stop_name, nullptr)) {
    PyCapsule_SetContext(capsule_.get(), stop);
  }
  ~LentStop() { PyCapsule_SetContext(capsule_.get(), nullptr); }

  const Object& capsule() const { return capsule_; }

 private:
  Object capsule_;
};

Object stop_requested(Arguments arguments) {
  if (PyCapsule_GetPointer(arguments[0].get(), stop_name) == nullptr) throw Raised();
  const auto* stop = static_cast<const wakedb_stop*>(PyCapsule_GetContext(arguments[0].get()));
  return object_of(stop == nullptr || wakedb_stop_requested(stop));
}

wakedb_outcome reconcile(void* context, const wakedb_attempt* attempt, wakedb_reply* reply) {
  wakedb_outcome outcome = WAKEDB_FATAL;
  call_back(
      [&] {
        const LentStop stop(attempt->stop);
        const Object result =
            call(function_in(context, "reconcile"), view_of(attempt->key), stop.capsule());
        const Keywords said{Argument(result.get())};
        if (said["reason"].given()) wakedb_reply_reason(reply, said["reason"].c_string());
        if (said["delay"].given()) wakedb_reply_delay(reply, said["delay"].timeout_us());
        outcome = static_cast<wakedb_outcome>(said["kind"].count(WAKEDB_FATAL));
      },
      [&](const Object& exception) {
        // One such as SystemExit is meant to end something.
        if (PyErr_GivenExceptionMatches(exception.get(), PyExc_Exception) != 0) {
          outcome = WAKEDB_RETRY;
        }
        reply_with_exception(reply, exception);
      });
  return outcome;
}

bool reply_with_keys(wakedb_reply* reply, const std::function<Object()>& find_keys) {
  bool succeeded = false;
  call_back(
      [&] {
        const Object keys = call(package_value("key_list").get(), find_keys());
        for (Py_ssize_t index = 0; index < PyList_Size(keys.get()); ++index) {
          const std::string_view key = text_in(PyList_GetItem(keys.get(), index));
          wakedb_reply_key(reply, key.data(), key.size());
        }
        succeeded = true;
      },
      [&](const Object& exception) { reply_with_exception(reply, exception); });
  return succeeded;
}

bool keys_of_event(void* context, const wakedb_event* event, wakedb_reply* reply) {
  return reply_with_keys(reply,
                         [&] { return call(function_in(context, "keys"), event_object(*event)); });
}

bool existing_keys(void* context, wakedb_reply* reply) {
  return reply_with_keys(reply, [&] { return call(function_in(context, "existing")); });
}

Object failure_object(const wakedb_key_failure& failure) {
  return call(package_value("KeyFailure").get(), view_of(failure.key), failure.attempts,
              failure.reason,
              failure.terminal ? none() : call(package_value("time_at").get(), failure.retry_at_us),
              failure.since);
}

void report_failure(void* context, const wakedb_key_failure* failure) {
  call_back([&] { call(function_in(context, "on_failure"), failure_object(*failure)); });
}

Object start_reconciler(Arguments arguments) {
  auto* db = arguments[0].handle<wakedb_db>();
  Keywords given(arguments[1]);
  const double jitter = given["jitter"].real();
  const wakedb_reconciler_options options{
      .size = sizeof options,
      .name = given["name"].c_string(),
      .topics = given.names("topics"),
      .namespaces = given.names("namespaces"),
      .types = given.names("types"),
      .reconcile = reconcile,
      .keys = given["keys"].given() ? keys_of_event : nullptr,
      .existing = given["existing"].given() ? existing_keys : nullptr,
      .on_failure = given["on_failure"].given() ? report_failure : nullptr,
      .release = release_object,
      .context = arguments[1].get(),
      .start_keys = given.names("start_keys"),
      .workers = given["workers"].small_count(),
      .resync_on_start = given["resync_on_start"].flag(),
      .wake_on_own_writes = given["wake_on_own_writes"].flag(),
      .not_durable = !given["durable"].flag(),
      .no_stand_by = !given["stand_by"].flag(),
      .resync_us = given["resync"].duration_us(),
      .backoff_first_us = given["backoff_first"].duration_us(),
      .backoff_longest_us = given["backoff_longest"].duration_us(),
      .backoff_jitter = jitter == 0 ? -1 : jitter,
      .rate_limit_per_second = given["rate_per_second"].real(),
      .retry_limit_per_second = given["retry_per_second"].real(),
      .rate_limit_burst = given["rate_burst"].small_count(),
      .retry_limit_burst = given["retry_burst"].small_count(),
      .max_queued = given["max_queued"].count()};
  return open_unbroken<wakedb_reconciler>(
      arguments[2].timeout_us(), [&](auto limit, auto stop, auto reconciler, auto error) {
        call_back([&] { Py_INCREF(arguments[1].get()); });
        wakedb_reconciler_start(db, &options, limit, stop, reconciler, error);
      });
}

Object enqueue(Arguments arguments) {
  const std::string_view key = text_in(arguments[1].get());
  run(wakedb_reconciler_enqueue, arguments[0].handle<wakedb_reconciler>(), key.data(), key.size());
  return none();
}

Object resync(Arguments arguments) {
  run(wakedb_reconciler_resync, arguments[0].handle<wakedb_reconciler>());
  return none();
}

Object is_active(Arguments arguments) {
  bool active = false;
  run(wakedb_reconciler_active, arguments[0].handle<wakedb_reconciler>(), &active);
  return object_of(active);
}

Object list_failures(Arguments arguments) {
  const auto all = fetch<wakedb_key_failures>(wakedb_reconciler_failures,
                                              arguments[0].handle<wakedb_reconciler>());
  Object list(PyList_New(0));
  for (const wakedb_key_failure* failure : std::span(all->failures, all->count)) {
    append(list, failure_object(*failure));
  }
  return list;
}

Object wait_until(Arguments arguments) {
  auto* reconciler = arguments[0].handle<wakedb_reconciler>();
  const auto until = static_cast<std::int32_t>(arguments[1].count(WAKEDB_UNTIL_STOPPED));
  const std::uint64_t revision = arguments[2].count();
  return object_of(
      !wait_unbroken(arguments[3].timeout_us(), [&](auto limit, auto stop, auto error) {
        wakedb_reconciler_wait(reconciler, until, revision, limit, stop, error);
      }));
}

}  // namespace

Methods reconciler_methods() {
  return {method<start_reconciler>("reconciler"),
          method<stop_requested>("stop_requested"),
          method<enqueue>("enqueue"),
          method<resync>("resync"),
          method<is_active>("active"),
          method<list_failures>("failures"),
          method<wait_until>("wait_until")};
}

}  // namespace wakedb::python
