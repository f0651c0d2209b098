add_executable(autoscale_http_server http_server.cc)
target_link_libraries(autoscale_http_server PRIVATE Threads::Threads)

wakedb_add_test(autoscale_test
  SOURCES autoscaler_test.cc fake_cloud.cc manual_test.cc planner_test.cc program_test.cc
    providers_test.cc site.cc
  LIBRARIES wakedb_autoscale_tool)
add_dependencies(autoscale_test wakedb-autoscale wakedb-cli autoscale_http_server)
set(programs
  "AUTOSCALE_PROGRAM=\"$<TARGET_FILE:wakedb-autoscale>\""
  "WAKEDB_PROGRAM=\"$<TARGET_FILE:wakedb-cli>\""
  "HTTP_SERVER_PROGRAM=\"$<TARGET_FILE:autoscale_http_server>\"")
set_source_files_properties(site.cc PROPERTIES COMPILE_DEFINITIONS "${programs}")
