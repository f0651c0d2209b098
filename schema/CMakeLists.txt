add_library(wakedb_schema
  error.cc
)
target_include_directories(wakedb_schema PUBLIC include PRIVATE .)
target_compile_features(wakedb_schema PUBLIC cxx_std_20)
target_link_libraries(wakedb_schema PRIVATE flatbuffers::flatbuffers fmt::fmt simdjson::simdjson)
