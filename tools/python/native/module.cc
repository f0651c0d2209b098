// wakedb._native, whose functions ../wakedb/_native.pyi lists.

#include "arguments.h"

PyMODINIT_FUNC PyInit__native() {  // NOLINT(readability-identifier-naming): Python names it.
  using namespace wakedb::python;
  static PyModuleDef definition{};
  static auto* const all = new Methods;
  if (all->empty()) {
    for (const Methods& part : {database_methods(), table_methods(), writing_methods(),
                                feed_methods(), reconciler_methods(), sql_methods()}) {
      all->insert(all->end(), part.begin(), part.end());
    }
    all->push_back({});
    definition.m_base = PyModuleDef_HEAD_INIT;
    definition.m_name = "wakedb._native";
    definition.m_size = -1;
    definition.m_methods = all->data();
  }
  return returned_by([] {
    Object module(PyModule_Create(&definition));
    set_attribute(module.get(), "Writing", new_writing_class());
    return module;
  });
}
