wakedb_add_test(nats_test
  SOURCES
    ../cli/cli_fixture.cc
    access_test.cc
    cluster_test.cc
    follow_test.cc
    nats_fixture.cc
    relay_test.cc
    server.cc
  LIBRARIES wakedb_nats)
target_include_directories(nats_test PRIVATE "${PROJECT_SOURCE_DIR}/db")
add_dependencies(nats_test wakedb-cli)
set_source_files_properties(../cli/cli_fixture.cc PROPERTIES
  COMPILE_DEFINITIONS "WAKEDB_PROGRAM=\"$<TARGET_FILE:wakedb-cli>\"")

# Debian puts it in sbin, which a user's PATH may lack.
find_program(WAKEDB_NATS_SERVER nats-server PATHS /usr/sbin REQUIRED)
set_source_files_properties(server.cc PROPERTIES
  COMPILE_DEFINITIONS "WAKEDB_NATS_SERVER=\"${WAKEDB_NATS_SERVER}\"")
