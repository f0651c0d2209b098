# wakedb_add_schema(TARGET tasks.fbs)
#
# Lets TARGET, and whatever links it, include "tasks.wakedb.h". The header is made again when the
# schema or a file that it includes changes, and a mistake in the schema fails the build. Targets
# that add the same schema share one header.
function(wakedb_add_schema target schema)
  if(NOT TARGET ${target} OR ARGN)
    message(FATAL_ERROR "wakedb_add_schema takes an existing target and one schema file")
  endif()
  cmake_path(ABSOLUTE_PATH schema NORMALIZE)
  cmake_path(GET schema STEM LAST_ONLY stem)
  cmake_path(RELATIVE_PATH schema BASE_DIRECTORY "${CMAKE_SOURCE_DIR}" OUTPUT_VARIABLE relative)
  string(SHA1 hash "${relative}")
  string(SUBSTRING "${hash}" 0 8 hash)
  string(MAKE_C_IDENTIFIER "${stem}_${hash}" id)

  get_target_property(namesake ${target} "wakedb_schema_${stem}")
  if(namesake AND NOT namesake STREQUAL schema)
    message(FATAL_ERROR "${namesake} and ${schema} would both be ${stem}.wakedb.h in ${target}")
  endif()
  set_target_properties(${target} PROPERTIES "wakedb_schema_${stem}" "${schema}")

  set(directory "${CMAKE_BINARY_DIR}/generated/${id}")
  set(header "${directory}/${stem}.wakedb.h")
  if(NOT TARGET wakedb_header_${id})
    add_custom_command(
      OUTPUT "${header}"
      COMMAND wakedb::generate "${schema}" "${header}" --depfile "${header}.d"
      DEPENDS wakedb::generate "${schema}"
      DEPFILE "${header}.d"
      COMMENT "Generating ${stem}.wakedb.h"
      VERBATIM)
    add_custom_target(wakedb_header_${id} DEPENDS "${header}")
  endif()
  add_dependencies(${target} wakedb_header_${id})

  get_target_property(type ${target} TYPE)
  if(type STREQUAL "INTERFACE_LIBRARY")
    target_include_directories(${target} INTERFACE "$<BUILD_INTERFACE:${directory}>")
  else()
    target_include_directories(${target} PUBLIC "$<BUILD_INTERFACE:${directory}>")
  endif()
endfunction()
