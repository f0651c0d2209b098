pkg_check_modules(curl REQUIRED IMPORTED_TARGET libcurl>=7.88)

wakedb_add_test(serve_test
  SOURCES browser.cc client.cc raw_client.cc serve_fixture.cc
    page_freshness_test.cc page_search_test.cc
    access_test.cc clients_test.cc connections_test.cc local_users_test.cc lost_history_test.cc
    page_test.cc peer_test.cc routes_test.cc secrets_test.cc stream_test.cc trim_race_test.cc
    download_test.cc positions_test.cc
  LIBRARIES wakedb_serve wakedb_test_cli wakedb_test_nomad PkgConfig::curl)
# For the seam beneath the database's files.
target_include_directories(serve_test PRIVATE "${PROJECT_SOURCE_DIR}/db")
