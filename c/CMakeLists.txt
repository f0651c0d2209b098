# The C API is a library of its own, so that its name for the loader need not change when that of
# libwakedb does. Link wakedb::c.

wakedb_add_layer(wakedb_c_layer
  calls/database.cc
  calls/feed.cc
  calls/log.cc
  calls/read.cc
  calls/reconcile.cc
  calls/reconciler_functions.cc
  calls/subscribe.cc
  calls/write.cc
  handles/alarm.cc
  handles/connection.cc
  handles/errand.cc
  handles/errors.cc
  handles/handle.cc
  handles/object.cc
  handles/patience.cc
  values/arguments.cc
  values/binary_schema.cc
  values/events.cc
  values/rows.cc
  values/tables.cc
)
target_link_libraries(wakedb_c_layer PRIVATE wakedb_cdc flatbuffers::flatbuffers)

foreach(kind static shared)
  string(TOUPPER ${kind} type)
  add_library(wakedb_c_${kind} ${type} $<TARGET_OBJECTS:wakedb_c_layer>)
  set_target_properties(wakedb_c_${kind} PROPERTIES OUTPUT_NAME wakedb_c
    ARCHIVE_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}"
    LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")
  target_include_directories(wakedb_c_${kind}
    INTERFACE "$<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>")
  target_link_libraries(wakedb_c_${kind} PRIVATE wakedb_${kind} Threads::Threads)
endforeach()
if(NOT WAKEDB_INSTALL)
  set_target_properties(wakedb_c_layer wakedb_c_static wakedb_c_shared
    PROPERTIES EXCLUDE_FROM_ALL ON)
endif()

set(exports "${PROJECT_SOURCE_DIR}/cmake/exports_c.map")
# Later releases keep the binary interface, so the number in its name is not the release's.
set_target_properties(wakedb_c_shared PROPERTIES
  EXPORT_NAME c
  VERSION 1.${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
  SOVERSION 1
  INSTALL_RPATH "$ORIGIN"
  LINK_DEPENDS "${exports}")
# It is never unloaded, since a close may still be finishing in the background.
target_link_options(wakedb_c_shared PRIVATE
  LINKER:-z,nodelete "LINKER:--version-script=${exports}" LINKER:-Bsymbolic-functions)

if(BUILD_SHARED_LIBS AND NOT PROJECT_IS_TOP_LEVEL)
  add_library(wakedb::c ALIAS wakedb_c_shared)
else()
  add_library(wakedb::c ALIAS wakedb_c_static)
endif()
