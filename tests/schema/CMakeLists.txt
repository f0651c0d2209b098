wakedb_add_test(row_test
  SOURCES json_test.cc key_test.cc row_samples.cc row_test.cc
  LIBRARIES flatbuffers::flatbuffers fmt::fmt)
