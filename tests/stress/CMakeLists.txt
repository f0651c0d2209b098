wakedb_add_test(stress_test
  SOURCES isolation_test.cc limits_test.cc soak_test.cc
  LIBRARIES db_test_schema wakedb::wakedb)
wakedb_add_schema(stress_test ../db/things_v2.fbs)
