add_executable(wakedb-tutorial scheduler/main.cc scheduler/placement.cc scheduler/printing.cc)
wakedb_add_schema(wakedb-tutorial scheduler/scheduler.fbs)
target_link_libraries(wakedb-tutorial PRIVATE wakedb::wakedb)
