wakedb_add_test(tutorial_test SOURCES tutorial_test.cc)
add_dependencies(tutorial_test wakedb-tutorial)
target_compile_definitions(tutorial_test PRIVATE
  "WAKEDB_TUTORIAL=\"$<TARGET_FILE:wakedb-tutorial>\""
  "WAKEDB_TUTORIAL_PAGE=\"${PROJECT_SOURCE_DIR}/docs/tutorial.md\"")

wakedb_add_test(mirror_test SOURCES mirror_test.cc LIBRARIES wakedb::wakedb)
wakedb_add_schema(mirror_test "${PROJECT_SOURCE_DIR}/examples/mirror/site.fbs")
add_dependencies(mirror_test wakedb-mirror)
target_compile_definitions(mirror_test PRIVATE
  "WAKEDB_MIRROR=\"$<TARGET_FILE:wakedb-mirror>\""
  "WAKEDB_MIRROR_SOURCE=\"${PROJECT_SOURCE_DIR}/examples/mirror/main.cc\""
  "WAKEDB_MIRROR_PAGE=\"${PROJECT_SOURCE_DIR}/docs/reconcilers.md\"")

wakedb_add_test(agent_test SOURCES agent_test.cc)
add_dependencies(agent_test wakedb-agent-v1 wakedb-agent-v2)
target_compile_definitions(agent_test PRIVATE
  "WAKEDB_AGENT_V1=\"$<TARGET_FILE:wakedb-agent-v1>\""
  "WAKEDB_AGENT_V2=\"$<TARGET_FILE:wakedb-agent-v2>\"")
