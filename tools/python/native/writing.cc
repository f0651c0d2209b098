// The `with` block of a transaction. If Python code began or ended it, Ctrl-C could come between
// two of its steps, and leave the writer's lock held, or a commit made and not noted.

#include <array>

#include "arguments.h"

namespace wakedb::python {
namespace {

Object begin_transaction(PyObject* self, Arguments) {
  Object txn = call(attribute(self, "_new_txn").get());
  const Object all = attribute(self, "_options");
  const Keywords given{Argument(all.get())};
  auto* db = given["db"].handle<wakedb_db>();
  const wakedb_txn_info info{.size = sizeof info,
                             .type = given["type"].c_string(),
                             .actor = given["actor"].c_string(),
                             .reason = given["reason"].c_string(),
                             .has_index = given["index"].given(),
                             .index = given["index"].count()};
  wakedb_txn* begun = nullptr;
  wait_or_raise(db, given["timeout"].timeout_us(), [&](auto slice, auto error) {
    wakedb_begin(db, &info, slice, nullptr, &begun, error);
  });
  set_attribute(txn.get(), "_handle", handle_object(begun));
  set_attribute(self, "_txn", txn);
  return txn;
}

/// Also waits on for a commit that Ctrl-C left unfinished.
void commit(PyObject* txn, wakedb_consumer* consumer) {
  const Object handle = attribute(txn, "_handle");
  auto* begun = Argument(handle.get()).handle<wakedb_txn>();
  wakedb_committed committed{};
  see_through(
      [&](auto slice, auto error) {
        consumer != nullptr
            ? wakedb_consumer_commit(consumer, begun, slice, nullptr, &committed, error)
            : wakedb_commit(begun, slice, nullptr, &committed, error);
      },
      [txn] { set_attribute(txn, "_was_unfinished", object_of(true)); });
  set_attribute(txn, "_committed", tuple_of(committed.revision, committed.changes));
}

Object end_transaction(PyObject* self, Arguments arguments) {
  const Object txn = attribute(self, "_txn");
  if (const Argument exception_type = arguments[0]; exception_type.given()) {
    const Object handle = attribute(txn.get(), "_handle");
    void* begun = Argument(handle.get()).handle();
    if (PyErr_GivenExceptionMatches(exception_type.get(), PyExc_KeyboardInterrupt) == 0) {
      close_or_raise(begun);
    } else {
      // An abort may wait for the syncs of earlier commits, but Ctrl-C has asked for no more waits.
      attempt(
          [&](auto error) { wakedb_close_within(begun, signal_interval.count(), nullptr, error); });
    }
    return none();
  }
  const Object consumer = attribute(self, "_consumer");
  const Argument given(consumer.get());
  commit(txn.get(), given.given() ? given.handle<wakedb_consumer>() : nullptr);
  return none();
}

Object resume_commit(Arguments arguments) {
  commit(arguments[0].get(), nullptr);
  return none();
}

}  // namespace

Methods writing_methods() { return {method<resume_commit>("resume_commit")}; }

Object new_writing_class() {
  static std::array methods{method<begin_transaction>("__enter__"),
                            method<end_transaction>("__exit__"), PyMethodDef{}};
  std::array slots{PyType_Slot{Py_tp_methods, methods.data()}, PyType_Slot{}};
  PyType_Spec spec{"wakedb._native.Writing", 0, 0, Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE,
                   slots.data()};
  return Object(PyType_FromSpec(&spec));
}

}  // namespace wakedb::python
