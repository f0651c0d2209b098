# By themselves, the examples are a project that uses an installed wakedb.
if(CMAKE_SOURCE_DIR STREQUAL CMAKE_CURRENT_SOURCE_DIR)
  cmake_minimum_required(VERSION 3.25)
  project(wakedb-examples C CXX)
  find_package(wakedb 2.0 REQUIRED)
  set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${CMAKE_BINARY_DIR}/bin")
endif()

add_subdirectory(hello)

add_executable(wakedb-c-example c/main.c)
target_link_libraries(wakedb-c-example PRIVATE wakedb::c)

add_executable(wakedb-tutorial scheduler/main.cc scheduler/placement.cc scheduler/printing.cc)
wakedb_add_schema(wakedb-tutorial scheduler/scheduler.fbs)
target_link_libraries(wakedb-tutorial PRIVATE wakedb::wakedb)

add_executable(wakedb-mirror mirror/main.cc)
wakedb_add_schema(wakedb-mirror mirror/site.fbs)
target_link_libraries(wakedb-mirror PRIVATE wakedb::wakedb)

foreach(version 1 2)
  add_executable(wakedb-agent-v${version} agent/main.cc agent/files.cc agent/history.cc)
  wakedb_add_schema(wakedb-agent-v${version} agent/v${version}/device.fbs)
  target_compile_definitions(wakedb-agent-v${version} PRIVATE AGENT_VERSION=${version})
  target_link_libraries(wakedb-agent-v${version} PRIVATE wakedb::wakedb)
endforeach()
