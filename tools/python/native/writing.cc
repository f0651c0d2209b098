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

Object end_transaction(PyObject* self, Arguments arguments) {
  const Object txn = attribute(self, "_txn");
  const Object handle = attribute(txn.get(), "_handle");
  auto* begun = Argument(handle.get()).handle<wakedb_txn>();
  if (const Argument exception_type = arguments[0]; exception_type.given()) {
    run(wakedb_abort, begun);
    return none();
  }
  const Object consumer = attribute(self, "_consumer");
  wakedb_committed committed{};
  if (const Argument given(consumer.get()); given.given()) {
    run(wakedb_consumer_commit, given.handle<wakedb_consumer>(), begun, &committed);
  } else {
    run(wakedb_commit, begun, &committed);
  }
  set_attribute(txn.get(), "_committed", tuple_of(committed.revision, committed.changes));
  return none();
}

}  // namespace

Object new_writing_class() {
  static std::array methods{method<begin_transaction>("__enter__"),
                            method<end_transaction>("__exit__"), PyMethodDef{}};
  std::array slots{PyType_Slot{Py_tp_methods, methods.data()}, PyType_Slot{}};
  PyType_Spec spec{"wakedb._native.Writing", 0, 0, Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE,
                   slots.data()};
  return Object(PyType_FromSpec(&spec));
}

}  // namespace wakedb::python
