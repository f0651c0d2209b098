// Opening and closing, snapshots, and the beginning and end of transactions.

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
  Object opened;
  const auto try_to_open = [&](std::int64_t timeout_us, wakedb_stop* stop, wakedb_error** error) {
    if (options.context != nullptr) call_back([&] { Py_INCREF(given["on_error"].get()); });
    wakedb_db* db = nullptr;
    wakedb_open(path, schema_text, &options, timeout_us, stop, &db, error);
    if (db != nullptr) call_back([&] { opened = handle_object(db); });
  };
  if (const auto error = wait_unbroken(given["lock_timeout"].timeout_us(), try_to_open)) {
    raise_error(*error);
  }
  if (!opened) raise_error("misuse", "the interpreter is exiting");
  return opened;
}

Object close_handle(Arguments arguments) {
  run(wakedb_close, arguments[0].handle());
  return none();
}

// Closing waits for a reconciler's running calls, and cannot be cancelled. So another thread does
// it, and after Ctrl-C goes on alone.
Object close_hearing_signals(Arguments arguments) {
  void* handle = arguments[0].handle();
  Outcome closed = start_beside([handle](wakedb_error** error) { wakedb_close(handle, error); });
  if (!hear_signals_until(closed)) {
    // That thread still uses the handle, which is therefore never freed.
    Py_INCREF(arguments[0].get());
    throw Raised();
  }
  if (const auto error = closed.get()) raise_error(*error);
  return none();
}

Object sync_database(Arguments arguments) {
  run(wakedb_sync, arguments[0].handle<wakedb_db>());
  return none();
}

Object wait_past(Arguments arguments) {
  auto* db = arguments[0].handle<wakedb_db>();
  const std::uint64_t seen = arguments[1].count();
  return object_of(!wait_for(arguments[2].timeout_us(), [&](auto slice, auto error) {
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

Object begin_transaction(Arguments arguments) {
  auto* db = arguments[0].handle<wakedb_db>();
  const wakedb_txn_info info{.size = sizeof info,
                             .type = arguments[1].c_string(),
                             .actor = arguments[2].c_string(),
                             .reason = arguments[3].c_string(),
                             .has_index = arguments[4].given(),
                             .index = arguments[4].count()};
  wakedb_txn* txn = nullptr;
  wait_or_raise(arguments[5].timeout_us(), [&](auto slice, auto error) {
    wakedb_begin(db, &info, slice, nullptr, &txn, error);
  });
  return handle_object(txn);
}

Object describe(Arguments arguments) {
  run(wakedb_describe, arguments[0].handle<wakedb_txn>(), arguments[1].c_string(),
      arguments[2].c_string());
  return none();
}

Object commit(Arguments arguments) {
  auto* txn = arguments[0].handle<wakedb_txn>();
  wakedb_committed committed{};
  if (arguments[1].given()) {
    run(wakedb_consumer_commit, arguments[1].handle<wakedb_consumer>(), txn, &committed);
  } else {
    run(wakedb_commit, txn, &committed);
  }
  return tuple_of(committed.revision, committed.changes);
}

}  // namespace

Methods database_methods() {
  return {method<version>("version"),
          method<open_database>("open"),
          method<close_handle>("close"),
          method<close_hearing_signals>("close_hearing_signals"),
          method<sync_database>("sync"),
          method<wait_past>("wait_past"),
          method<open_snapshot>("snapshot"),
          method<state_of>("state"),
          method<begin_transaction>("begin"),
          method<describe>("describe"),
          method<commit>("commit")};
}

}  // namespace wakedb::python
