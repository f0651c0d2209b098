pkg_check_modules(httplib REQUIRED IMPORTED_TARGET cpp-httplib)

wakedb_add_test(serve_test
  SOURCES ../cli/cli_fixture.cc browser.cc client.cc raw_client.cc serve_fixture.cc
    access_test.cc clients_test.cc page_test.cc routes_test.cc secrets_test.cc stream_test.cc
  LIBRARIES wakedb_serve wakedb_test_nomad PkgConfig::httplib)
add_dependencies(serve_test wakedb-cli)
set_source_files_properties(../cli/cli_fixture.cc PROPERTIES
  COMPILE_DEFINITIONS "WAKEDB_PROGRAM=\"$<TARGET_FILE:wakedb-cli>\"")
