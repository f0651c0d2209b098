add_library(wakedb_test_story STATIC story.cc)
target_link_libraries(wakedb_test_story PUBLIC wakedb::wakedb wakedb_test_support)

wakedb_add_test(format_test
  SOURCES aged_test.cc story_test.cc upgrade_test.cc
  LIBRARIES wakedb_test_story crash_test_lmdb_writes crash_test_support)

add_executable(write_story write_story.cc)
target_link_libraries(write_story PRIVATE wakedb_test_story)
add_executable(write_aged write_aged.cc)
target_link_libraries(write_aged PRIVATE wakedb::wakedb wakedb_test_support)
