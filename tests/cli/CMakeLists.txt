# For every test that runs the wakedb program.
add_library(wakedb_test_cli STATIC cli_fixture.cc manual.cc)
target_link_libraries(wakedb_test_cli PUBLIC wakedb_test_support)
target_compile_definitions(wakedb_test_cli PRIVATE "WAKEDB_PROGRAM=\"$<TARGET_FILE:wakedb-cli>\"")
add_dependencies(wakedb_test_cli wakedb-cli)

wakedb_add_test(cli_test
  SOURCES apply_test.cc consumers_test.cc forget_test.cc manual_test.cc nomad_test.cc
    operations_test.cc pack_test.cc reading_test.cc schemas_test.cc short_history_test.cc
    usage_test.cc waiting_test.cc
  LIBRARIES wakedb_commands wakedb_test_cli wakedb_test_nomad)
target_compile_definitions(cli_test PRIVATE
  "WAKEDB_FLATC=\"$<TARGET_FILE:flatbuffers::flatc>\"" "WAKEDB_BUILT_IN=\"${PROJECT_SOURCE_DIR}/schema\"")

wakedb_add_test(audit_test
  SOURCES audit_test.cc import_reading_test.cc import_test.cc key_list_test.cc parts_test.cc
    row_edit_test.cc ../schema/row_samples.cc
  LIBRARIES wakedb_cli_parts wakedb_inspect wakedb_test_cli)
