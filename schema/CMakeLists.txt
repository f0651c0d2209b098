# The loader stands apart, so that the generator need not wait for the rest of the library.
wakedb_add_layer(wakedb_schema_loader
  load/attribute_rules.cc
  load/compatibility.cc
  load/copied_fields.cc
  load/declarations.cc
  load/error.cc
  load/field_attributes.cc
  load/loader.cc
  load/nearest_name.cc
  load/other_versions.cc
  load/parsing.cc
  load/quantities.cc
  load/schema.cc
  load/schema_codec.cc
  load/schema_data.cc
  load/schema_outline.cc
  load/schema_rules.cc
  load/schema_source.cc
  load/table_attributes.cc
)
file(READ wakedb.fbs WAKEDB_BUILT_IN_SCHEMA)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS wakedb.fbs)
configure_file(load/built_in_schema.h.in generated/built_in_schema.h @ONLY)
configure_file(version.h.in include/wakedb/version.h @ONLY)
target_include_directories(wakedb_schema_loader
  PUBLIC "${CMAKE_CURRENT_BINARY_DIR}/include" PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/generated")
target_link_libraries(wakedb_schema_loader PRIVATE flatbuffers::flatbuffers fmt::fmt)

wakedb_add_layer(wakedb_schema
  json/given_fields.cc
  json/json_reader.cc
  json/json_writer.cc
  row/base64.cc
  row/copied_values.cc
  row/field_paths.cc
  row/generated.cc
  row/json_text.cc
  row/key_codec.cc
  row/moment.cc
  row/refusal.cc
  row/row_builder.cc
  row/row_compare.cc
  row/row_fields.cc
  row/row_merge.cc
  row/row_redact.cc
  row/row_verify.cc
  row/scalar.cc
  row/time_field.cc
  row/utf8.cc
  row/value_text.cc
)
target_link_libraries(wakedb_schema PRIVATE flatbuffers::flatbuffers fmt::fmt simdjson::simdjson)
target_link_libraries(wakedb_schema PUBLIC wakedb_schema_loader)

add_subdirectory(generator)
