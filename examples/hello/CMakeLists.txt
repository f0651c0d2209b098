add_executable(wakedb-hello main.cc)
wakedb_add_schema(wakedb-hello tasks.fbs)   # makes tasks.wakedb.h
target_link_libraries(wakedb-hello PRIVATE wakedb::wakedb)
