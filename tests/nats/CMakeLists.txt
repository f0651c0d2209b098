wakedb_add_test(nats_test
  SOURCES
    access_test.cc
    cluster_test.cc
    failover_test.cc
    follow_test.cc
    lost_history_test.cc
    messages_test.cc
    nats_fixture.cc
    promotion_test.cc
    rejoin_test.cc
    relay_test.cc
    resumption_test.cc
    server.cc
    stream_settings_test.cc
  LIBRARIES wakedb_nats wakedb_test_cli flatbuffers::flatbuffers)
target_include_directories(nats_test PRIVATE
  "${PROJECT_SOURCE_DIR}/db" "${PROJECT_BINARY_DIR}/db/generated")

# Debian puts it in sbin, which a user's PATH may lack.
find_program(WAKEDB_NATS_SERVER nats-server PATHS /usr/sbin REQUIRED)
set_source_files_properties(server.cc PROPERTIES
  COMPILE_DEFINITIONS "WAKEDB_NATS_SERVER=\"${WAKEDB_NATS_SERVER}\"")
