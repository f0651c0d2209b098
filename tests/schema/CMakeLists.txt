wakedb_add_test(row_test
  SOURCES json_test.cc key_test.cc row_samples.cc row_test.cc
  LIBRARIES flatbuffers::flatbuffers fmt::fmt)

# The header of every_kind.fbs reaches the test both directly and through a library.
add_library(wakedb_every_kind INTERFACE)
wakedb_add_schema(wakedb_every_kind every_kind.fbs)
wakedb_add_test(generator_test
  SOURCES copied_fields_test.cc foreign_schemas_test.cc generated_test.cc generator_test.cc
  LIBRARIES wakedb_every_kind)
wakedb_add_schema(generator_test copies.fbs -I ../data/schema)
wakedb_add_schema(generator_test ../data/schema/columns.fbs)
wakedb_add_schema(generator_test ../data/schema/monster.fbs)
wakedb_add_schema(generator_test every_kind.fbs)
wakedb_add_schema(generator_test ../data/nomad/orchestrator.fbs)
set_source_files_properties(generator_test.cc PROPERTIES
  COMPILE_DEFINITIONS "WAKEDB_GENERATE=\"$<TARGET_FILE:wakedb-generate>\"")

wakedb_add_test(loader_test SOURCES compatibility_test.cc loader_test.cc)
