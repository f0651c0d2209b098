add_library(wakedb_test_support STATIC
  capture.cc
  child.cc
  files.cc
  page.cc
  process.cc
  seed.cc
  stored_bytes.cc
)
target_include_directories(wakedb_test_support PUBLIC ..)
target_link_libraries(wakedb_test_support PUBLIC wakedb::wakedb GTest::gtest PRIVATE PkgConfig::zstd)
set_source_files_properties(files.cc PROPERTIES
  COMPILE_DEFINITIONS "WAKEDB_TEST_DATA=\"${PROJECT_SOURCE_DIR}/tests/data\"")
set_source_files_properties(page.cc PROPERTIES
  COMPILE_DEFINITIONS "WAKEDB_SOURCES=\"${PROJECT_SOURCE_DIR}\"")

add_library(wakedb_test_nomad STATIC nomad.cc)
target_link_libraries(wakedb_test_nomad PUBLIC wakedb_test_support PRIVATE simdjson::simdjson)
