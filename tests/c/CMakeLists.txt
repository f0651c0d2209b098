set(cases binding_test.c events_test.c handles_test.c reconciler_test.c rows_test.c threads_test.c
  unfinished_test.c)
add_executable(c_test harness.c ${cases})
target_compile_definitions(c_test PRIVATE _GNU_SOURCE
  "WAKEDB_FLATC=\"$<TARGET_FILE:flatbuffers::flatc>\"")
target_link_libraries(c_test PRIVATE wakedb::c Threads::Threads)

# Each TEST(Name) in those files is a test of its own, C.Name.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${cases})
foreach(file IN LISTS cases)
  file(STRINGS ${file} lines REGEX "^TEST\\(")
  foreach(line IN LISTS lines)
    string(REGEX REPLACE "^TEST\\(([A-Za-z]+)\\).*" "\\1" name "${line}")
    add_test(NAME C.${name} COMMAND c_test ${name})
    set_tests_properties(C.${name} PROPERTIES TIMEOUT 60 LABELS c_test)
  endforeach()
endforeach()

if(WAKEDB_BUILD_PROGRAMS)
  add_test(NAME C.TheExampleRuns COMMAND sh -c
    [[d=$(mktemp -d) && trap 'rm -rf "$d"' EXIT && "$0" "$d/state" >"$d/out" && diff "$1" "$d/out"]]
    "$<TARGET_FILE:wakedb-c-example>" "${CMAKE_CURRENT_SOURCE_DIR}/example_output.txt")
endif()
