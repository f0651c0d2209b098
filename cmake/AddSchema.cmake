# wakedb_add_schema(TARGET tasks.fbs [-I DIRECTORY]...)
#
# Lets TARGET, and whatever links it, include "tasks.wakedb.h". The header is made again when the
# schema or a file that it includes changes, and a mistake in the schema fails the build. Targets
# that add the same schema share one header. Each -I names a directory in which to look for included
# files, as it does for flatc.
function(wakedb_add_schema target schema)
  cmake_parse_arguments(arg "" "" "-I" ${ARGN})
  if(NOT TARGET ${target} OR arg_UNPARSED_ARGUMENTS OR arg_KEYWORDS_MISSING_VALUES)
    message(FATAL_ERROR
      "wakedb_add_schema takes an existing target, one schema file and any -I DIRECTORY")
  endif()
  set(includes)
  foreach(included IN LISTS arg_-I)
    cmake_path(ABSOLUTE_PATH included NORMALIZE)
    list(APPEND includes -I "${included}")
  endforeach()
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
      COMMAND wakedb::generate "${schema}" "${header}" ${includes} --depfile "${header}.d"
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
