# What the library links. The programs, tests and benchmark find their own extras.

find_package(Threads REQUIRED)
find_package(FlatBuffers CONFIG REQUIRED)
# A project that includes wakedb may have built these two from source.
if(NOT TARGET simdjson::simdjson)
  find_package(simdjson CONFIG REQUIRED)
endif()
if(NOT TARGET fmt::fmt)
  find_package(fmt CONFIG REQUIRED)
endif()
find_package(PkgConfig REQUIRED)
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash)

include("${CMAKE_CURRENT_LIST_DIR}/Lmdb.cmake")
if(NOT TARGET wakedb::lmdb)
  message(FATAL_ERROR "${wakedb_lmdb_problem}")
endif()
