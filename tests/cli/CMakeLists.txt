wakedb_add_test(cli_test
  SOURCES apply_test.cc cli_fixture.cc nomad_test.cc reading_test.cc usage_test.cc
    consumers_test.cc
    operations_test.cc
  LIBRARIES wakedb::wakedb wakedb_test_nomad)
add_dependencies(cli_test wakedb-cli)
set_source_files_properties(cli_fixture.cc PROPERTIES
  COMPILE_DEFINITIONS "WAKEDB_PROGRAM=\"$<TARGET_FILE:wakedb-cli>\"")

wakedb_add_test(audit_test
  SOURCES audit_test.cc cli_fixture.cc import_test.cc parts_test.cc ../schema/row_samples.cc
  LIBRARIES wakedb::wakedb wakedb_cli_parts)
add_dependencies(audit_test wakedb-cli)
