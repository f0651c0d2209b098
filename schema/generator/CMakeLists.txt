add_executable(wakedb-generate
  cpp_names.cc
  cpp_types.cc
  header.cc
  main.cc
)
add_executable(wakedb::generate ALIAS wakedb-generate)
target_include_directories(wakedb-generate PRIVATE ..)
target_link_libraries(wakedb-generate PRIVATE wakedb_schema_loader fmt::fmt)
