add_library(db_test_schema INTERFACE)
wakedb_add_schema(db_test_schema things.fbs)
# The FileSystem seam, the engine and the format of records are private to the library.
target_include_directories(db_test_schema INTERFACE
  "${PROJECT_SOURCE_DIR}/db" "${PROJECT_BINARY_DIR}/db/generated")
target_link_libraries(db_test_schema INTERFACE wakedb::wakedb flatbuffers::flatbuffers)

wakedb_add_test(db_test
  SOURCES
    background_error_test.cc
    commit_test.cc
    history_model.cc
    lookup_cache_test.cc
    model_history_test.cc
    model_test.cc
    open_test.cc
    ownership_test.cc
    recovery_test.cc
    retention_test.cc
    tables_test.cc
    unsynced_test.cc
    versioned_map_test.cc
    waiting_test.cc
  LIBRARIES db_test_schema)

wakedb_add_test(small_disk_test SOURCES btrfs_test.cc overlayfs_test.cc small_disk_test.cc
  LIBRARIES db_test_schema fmt::fmt wakedb::lmdb)

wakedb_add_test(history_test SOURCES migration_test.cc past_test.cc LIBRARIES db_test_schema wakedb::wakedb)
wakedb_add_schema(history_test orders.fbs)
wakedb_add_schema(history_test things_v2.fbs)

wakedb_add_test(clock_test SOURCES clock_test.cc LIBRARIES db_test_schema)
target_compile_definitions(clock_test
  PRIVATE WAKEDB_FORMAT_1="${PROJECT_SOURCE_DIR}/tests/data/format-1/state")
