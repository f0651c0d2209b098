wakedb_add_test(archive_test
  SOURCES damage_test.cc erasure_test.cc lines_test.cc restore_test.cc sending_test.cc
    target_test.cc
  LIBRARIES wakedb_test_cli)
target_include_directories(archive_test PRIVATE "${PROJECT_SOURCE_DIR}/db")
