# What the library links. The programs, tests and benchmark find their own extras.

# wakedb_find_package(NAME LOWEST_VERSION)
#
# find_package() cannot be given the version, since some packages then refuse any later release.
macro(wakedb_find_package name lowest)
  find_package(${name} CONFIG REQUIRED)
  if(${name}_VERSION AND ${name}_VERSION VERSION_LESS ${lowest})
    message(FATAL_ERROR "wakedb needs ${name} ${lowest} or later, and found ${${name}_VERSION}")
  endif()
endmacro()

find_package(Threads REQUIRED)
wakedb_find_package(FlatBuffers 2.0.8)
# A project that includes wakedb may have built these two from source.
if(NOT TARGET simdjson::simdjson)
  wakedb_find_package(simdjson 3.0)
endif()
if(NOT TARGET fmt::fmt)
  wakedb_find_package(fmt 9.1)
endif()
find_package(PkgConfig REQUIRED)
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash>=0.8.1)
pkg_check_modules(zstd REQUIRED IMPORTED_TARGET libzstd>=1.4)
pkg_check_modules(crypto REQUIRED IMPORTED_TARGET libcrypto>=3.0)

include("${CMAKE_CURRENT_LIST_DIR}/Lmdb.cmake")
if(NOT TARGET wakedb::lmdb)
  message(FATAL_ERROR "${wakedb_lmdb_problem}")
endif()
