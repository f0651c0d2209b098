wakedb_add_test(program_test
  SOURCES completion_test.cc daemon_parts_test.cc quantities_test.cc LIBRARIES wakedb_program)
add_dependencies(program_test wakedb-cli wakedb-autoscale wakedb-firewall)
set_source_files_properties(completion_test.cc PROPERTIES
  COMPILE_DEFINITIONS "WAKEDB_PROGRAMS=\"$<TARGET_FILE_DIR:wakedb-cli>\"")

foreach(target wakedb-cli wakedb-autoscale wakedb-firewall wakedb-generate wakedb-bench)
  if(TARGET ${target})
    add_test(NAME Version.${target}
      COMMAND sh -c [[printed=$("$0" --version) && test "$printed" = "${0##*/} $1"]]
        $<TARGET_FILE:${target}> ${PROJECT_VERSION})
  endif()
endforeach()
