wakedb_add_test(cdc_test
  SOURCES event_faults_test.cc mapper_test.cc nomad_test.cc reconciler_test.cc subscription_test.cc
    consumer_test.cc killed_test.cc reconciler_resync_test.cc reconciler_state_test.cc
    work_queue_test.cc
    safe_defaults_test.cc signals_test.cc wanted_values_test.cc erasure_test.cc expiry_test.cc
  LIBRARIES wakedb::wakedb wakedb_test_nomad simdjson::simdjson)
wakedb_add_schema(cdc_test tracker.fbs)
target_include_directories(cdc_test PRIVATE "${PROJECT_SOURCE_DIR}/cdc" "${PROJECT_SOURCE_DIR}/db")
