cmake_minimum_required(VERSION 3.25)
project(wakedb VERSION 2.0.0 LANGUAGES CXX
  DESCRIPTION "An embedded state database with change-data-capture")

option(WAKEDB_BUILD_PROGRAMS "Build the programs and examples" ${PROJECT_IS_TOP_LEVEL})
option(WAKEDB_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(WAKEDB_BUILD_BENCH "Build wakedb-bench" ${PROJECT_IS_TOP_LEVEL})
option(WAKEDB_INSTALL "Build both libraries, and add install rules" ${PROJECT_IS_TOP_LEVEL})
option(WAKEDB_BUILD_PYTHON "Build the Python package with the programs, if Python's headers are found"
  ${PROJECT_IS_TOP_LEVEL})
option(WAKEDB_BUILD_WHEEL "Build the Python package for pip, which sets this" OFF)
if(PROJECT_IS_TOP_LEVEL)
  set(nobody_edits OFF)
else()
  set(nobody_edits ON)
endif()
option(WAKEDB_UNITY_BUILD "Compile many files as one, which is quicker unless you edit them"
  ${nobody_edits})
option(WAKEDB_WERROR "Treat compiler warnings as errors" OFF)

include(cmake/Toolchain.cmake)
include(cmake/Dependencies.cmake)
include(cmake/AddLayer.cmake)
include(cmake/AddSchema.cmake)

add_subdirectory(schema)
add_subdirectory(db)
add_subdirectory(cdc)
include(cmake/Library.cmake)
add_subdirectory(c)

if(WAKEDB_BUILD_PROGRAMS)
  add_subdirectory(cdc/firewall)
  add_subdirectory(cdc/autoscale)
  add_subdirectory(tools)
  add_subdirectory(examples)
elseif(WAKEDB_BUILD_WHEEL)
  add_subdirectory(tools/sql)
endif()

if(WAKEDB_BUILD_WHEEL OR (WAKEDB_BUILD_PYTHON AND WAKEDB_BUILD_PROGRAMS))
  add_subdirectory(tools/python)
endif()

if(WAKEDB_BUILD_BENCH)
  add_subdirectory(bench)
endif()

if(WAKEDB_INSTALL)
  include(cmake/Install.cmake)
  if(PROJECT_IS_TOP_LEVEL)
    include(cmake/DebianPackage.cmake)
  endif()
endif()

if(WAKEDB_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
