add_executable(wakedb-tutorial scheduler/main.cc scheduler/placement.cc scheduler/printing.cc)
wakedb_add_schema(wakedb-tutorial scheduler/scheduler.fbs)
target_link_libraries(wakedb-tutorial PRIVATE wakedb::wakedb)

add_executable(wakedb-mirror mirror/main.cc)
wakedb_add_schema(wakedb-mirror mirror/site.fbs)
target_link_libraries(wakedb-mirror PRIVATE wakedb::wakedb)
