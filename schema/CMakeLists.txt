# The loader stands apart, so that the generator need not wait for the rest of the library.
wakedb_add_layer(wakedb_schema_loader
  compatibility.cc
  error.cc
  later_secrets.cc
  loader.cc
  nearest_name.cc
  schema.cc
  schema_codec.cc
  schema_data.cc
  schema_outline.cc
  schema_rules.cc
  schema_source.cc
  table_attributes.cc
)
file(READ wakedb.fbs WAKEDB_BUILT_IN_SCHEMA)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS wakedb.fbs)
configure_file(built_in_schema.h.in generated/built_in_schema.h @ONLY)
configure_file(version.h.in include/wakedb/version.h @ONLY)
target_include_directories(wakedb_schema_loader
  PUBLIC "${CMAKE_CURRENT_BINARY_DIR}/include" PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/generated")
target_link_libraries(wakedb_schema_loader PRIVATE flatbuffers::flatbuffers fmt::fmt)

wakedb_add_layer(wakedb_schema
  base64.cc
  generated.cc
  json_reader.cc
  json_text.cc
  json_writer.cc
  key_codec.cc
  refusal.cc
  row_builder.cc
  row_compare.cc
  row_fields.cc
  row_merge.cc
  row_redact.cc
  row_verify.cc
  scalar.cc
  utf8.cc
  value_text.cc
)
target_link_libraries(wakedb_schema PRIVATE flatbuffers::flatbuffers fmt::fmt simdjson::simdjson)
target_link_libraries(wakedb_schema PUBLIC wakedb_schema_loader)

add_subdirectory(generator)
