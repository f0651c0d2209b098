wakedb_add_test(examples_test SOURCES
  agent_test.cc
  mirror_test.cc
  tutorial_test.cc
  manual/excerpts_test.cc
  manual/layers_test.cc
  manual/manual_test.cc
  manual/sample.cc)
wakedb_add_schema(examples_test manual/parts.fbs)
wakedb_add_schema(examples_test manual/tasks.fbs)
wakedb_add_schema(examples_test "${PROJECT_SOURCE_DIR}/examples/mirror/site.fbs")
add_dependencies(examples_test
  wakedb-agent-v1 wakedb-agent-v2 wakedb-cli wakedb-hello wakedb-mirror wakedb-tutorial)
target_compile_definitions(examples_test PRIVATE
  "WAKEDB_PROGRAMS=\"$<TARGET_FILE_DIR:wakedb-cli>\""
  "WAKEDB_SOURCES=\"${PROJECT_SOURCE_DIR}\"")
if(WAKEDB_BUILD_BENCH)
  add_dependencies(examples_test wakedb-bench)
  set_source_files_properties(manual/manual_test.cc PROPERTIES COMPILE_DEFINITIONS WAKEDB_HAS_BENCH)
endif()
