wakedb_add_test(tutorial_test SOURCES tutorial_test.cc)
add_dependencies(tutorial_test wakedb-tutorial)
target_compile_definitions(tutorial_test PRIVATE
  "WAKEDB_TUTORIAL=\"$<TARGET_FILE:wakedb-tutorial>\""
  "WAKEDB_TUTORIAL_PAGE=\"${PROJECT_SOURCE_DIR}/docs/tutorial.md\"")
