wakedb_add_test(crash_test
  SOURCES
    kill_test.cc
    ledger.cc
    power_loss_test.cc
    simulated_disk.cc
  LIBRARIES db_test_schema)
# The FileSystem seam is private to the library.
target_include_directories(crash_test PRIVATE "${PROJECT_SOURCE_DIR}/db")
