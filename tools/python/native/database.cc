// Opening and closing, snapshots, and the state of a reader.

#include "arguments.h"

namespace wakedb::python {
namespace {

Object version(Arguments) { return object_of(wakedb_version()); }

void report_error(void* function, const char* task, const wakedb_error* error) {
  call_back([&] {
    call(static_cast<PyObject*>(function), task,
         call(package_value("error_for").get(), wakedb_code_name(error->code), error->message,
              error->floor));
  });
}

Object open_database(Arguments arguments) {
  const char* path = arguments[0].c_string();
  Keywords given(arguments[1]);
  const char* schema_text = given["schema_text"].c_string();
  wakedb_options options{};
  options.size = sizeof options;
  options.read_only = given["read_only"].flag();
  options.no_create = !given["create"].flag();
  options.migrate = given["migrate"].flag();
  options.allow_drop = given["allow_drop"].flag();
  options.durability = given["buffered"].flag() ? WAKEDB_BUFFERED : WAKEDB_SYNCED;
  options.permissions = given["permissions"].small_count();
  options.max_snapshots = given["max_snapshots"].small_count();
  options.schema_file = given["schema"].c_string();
  options.include_directories = given.names("include_directories");
  options.migration_actor = given["migration_actor"].c_string();
  options.lock_timeout_us = given["lock_timeout"].duration_us();
  options.max_unfolded_bytes = given["max_unfolded_bytes"].count();
  options.max_unpacked_bytes = given["max_unpacked_bytes"].count();
  options.segment_bytes = given["segment_bytes"].count();
  options.max_table_bytes = given["max_table_bytes"].count();
  if (given["on_error"].given()) {
    options.on_error = report_error;
    options.release = release_object;
    options.context = given["on_error"].get();
  }
  return open_unbroken<wakedb_db>(
      given["lock_timeout"].timeout_us(), [&](auto limit, auto stop, auto db, auto error) {
        if (options.context != nullptr) call_back([&] { Py_INCREF(given["on_error"].get()); });
        wakedb_open(path, schema_text, &options, limit, stop, db, error);
      });
}

Object close_handle(Arguments arguments) {
  close_or_raise(arguments[0].handle());
  return none();
}

// Other threads close them, and after Ctrl-C go on alone. They work at once, since each database
// may hold what another waits for.
Object close_together(Arguments arguments) {
  const auto errors = std::make_shared<std::vector<Result<wakedb_error>>>(arguments.all().size());
  std::vector<Outcome> outcomes;
  for (PyObject* capsule : arguments.all()) {
    void* handle = Argument(capsule).handle();
    // If this call is left early, the thread may still be using the handle, so it is never freed.
    Py_INCREF(capsule);
    outcomes.push_back(start_beside([handle, errors, number = outcomes.size()] {
      wakedb_error* error = nullptr;
      wakedb_close(handle, &error);
      (*errors)[number].reset(error);
    }));
  }
  if (!std::ranges::all_of(outcomes, hear_signals_until)) throw Raised();
  for (PyObject* capsule : arguments.all()) Py_DECREF(capsule);
  for (const auto& error : *errors) {
    if (error) raise_error(*error);
  }
  return none();
}

Object sync_database(Arguments arguments) {
  auto* db = arguments[0].handle<wakedb_db>();
  run_unbroken(WAKEDB_FOREVER,
               [&](auto limit, auto stop, auto error) { wakedb_sync(db, limit, stop, error); });
  return none();
}

Object wait_past(Arguments arguments) {
  auto* db = arguments[0].handle<wakedb_db>();
  const std::uint64_t seen = arguments[1].count();
  return object_of(!wait_for(db, arguments[2].timeout_us(), [&](auto slice, auto error) {
    wakedb_wait_past(db, seen, slice, nullptr, error);
  }));
}

Object open_snapshot(Arguments arguments) {
  const wakedb_point at = arguments[1].point();
  return open_handle<wakedb_snapshot>(wakedb_snapshot_open, arguments[0].handle<wakedb_db>(),
                                      arguments[1].given() ? &at : nullptr);
}

Object state_of(Arguments arguments) {
  const auto state = fetch<wakedb_state>(wakedb_state_of, arguments[0].handle());
  return call(package_value("State").get(), state->position.revision, state->position.chain,
              state->time_us, state->floor,
              state->has_last_index ? object_of(state->last_index) : none(),
              tuple_of_names(state->tables));
}

Object describe(Arguments arguments) {
  run(wakedb_describe, arguments[0].handle<wakedb_txn>(), arguments[1].c_string(),
      arguments[2].c_string());
  return none();
}

}  // namespace

Methods database_methods() {
  return {method<version>("version"),        method<open_database>("open"),
          method<close_handle>("close"),     method<close_together>("close_together"),
          method<sync_database>("sync"),     method<wait_past>("wait_past"),
          method<open_snapshot>("snapshot"), method<state_of>("state"),
          method<describe>("describe")};
}

}  // namespace wakedb::python
