find_package(GTest CONFIG REQUIRED)
include(GoogleTest)

# Test code is built unoptimized, which halves its compile time. The library under test is not.
add_compile_options(-O0)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests/bin")

add_subdirectory(support)

# wakedb_add_test(NAME SOURCES file... LIBRARIES target...)
function(wakedb_add_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  add_executable(${name} ${arg_SOURCES})
  target_link_libraries(${name} PRIVATE ${arg_LIBRARIES} wakedb_test_support GTest::gtest_main)
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST PROPERTIES TIMEOUT 300)
endfunction()

add_subdirectory(schema)
add_subdirectory(db)
if(WAKEDB_BUILD_BENCH)
  add_subdirectory(bench)
endif()
add_subdirectory(crash)
if(WAKEDB_BUILD_PROGRAMS)
  add_subdirectory(cli)
endif()
