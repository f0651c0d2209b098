wakedb_add_test(migrate_test
  SOURCES evolution_test.cc model_test.cc online_index_test.cc schema_model.cc
  LIBRARIES db_test_schema fmt::fmt)
wakedb_add_schema(migrate_test fleet_v1.fbs)
