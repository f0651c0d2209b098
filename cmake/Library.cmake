# libwakedb, static and shared, from the objects of the layers.

function(wakedb_add_library kind)
  string(TOUPPER ${kind} type)
  add_library(wakedb_${kind} ${type}
    $<TARGET_OBJECTS:wakedb_schema_loader>
    $<TARGET_OBJECTS:wakedb_schema>
    $<TARGET_OBJECTS:wakedb_db>
    $<TARGET_OBJECTS:wakedb_cdc>)
  add_library(wakedb::${kind} ALIAS wakedb_${kind})
  set_target_properties(wakedb_${kind} PROPERTIES OUTPUT_NAME wakedb EXPORT_NAME ${kind})
  if(NOT WAKEDB_INSTALL)
    # Only the one that something links is built.
    set_target_properties(wakedb_${kind} PROPERTIES EXCLUDE_FROM_ALL ON)
  endif()

  foreach(directory IN LISTS wakedb_include_directories)
    target_include_directories(wakedb_${kind} INTERFACE "$<BUILD_INTERFACE:${directory}>")
  endforeach()
  target_compile_features(wakedb_${kind} INTERFACE cxx_std_20)
  target_link_libraries(wakedb_${kind}
    PRIVATE ${ARGN} fmt::fmt simdjson::simdjson PkgConfig::crypto PkgConfig::xxhash
      PkgConfig::zstd wakedb::lmdb Threads::Threads)
endfunction()

set(wakedb_include_directories
  "${PROJECT_SOURCE_DIR}/cdc/include"
  "${PROJECT_SOURCE_DIR}/db/include"
  "${PROJECT_SOURCE_DIR}/schema/include"
  "${PROJECT_BINARY_DIR}/schema/include")

wakedb_add_library(static flatbuffers::flatbuffers)

# FlatBuffers' static library need not be position-independent.
if(TARGET flatbuffers::flatbuffers_shared)
  wakedb_add_library(shared flatbuffers::flatbuffers_shared)
else()
  wakedb_add_library(shared flatbuffers::flatbuffers)
endif()
# A minor release may add to a public struct, so each has a name of its own for the loader.
set_target_properties(wakedb_shared PROPERTIES
  VERSION ${PROJECT_VERSION}
  SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
  LINK_DEPENDS "${CMAKE_CURRENT_LIST_DIR}/exports.map")
# It is never unloaded, since the handler that it installs for SIGBUS would be left dangling.
target_link_options(wakedb_shared PRIVATE
  LINKER:-z,nodelete
  "LINKER:--version-script=${CMAKE_CURRENT_LIST_DIR}/exports.map"
  LINKER:-Bsymbolic-functions)

# wakedb's own programs and tests always link the static one.
if(BUILD_SHARED_LIBS AND NOT PROJECT_IS_TOP_LEVEL)
  add_library(wakedb::wakedb ALIAS wakedb_shared)
else()
  add_library(wakedb::wakedb ALIAS wakedb_static)
endif()
