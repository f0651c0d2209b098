wakedb_add_test(query_test
  SOURCES export_test.cc log_query_test.cc revert_model_test.cc revert_test.cc sql_model_test.cc
    sql_test.cc times_test.cc
  LIBRARIES wakedb_sql wakedb_test_cli fmt::fmt)
