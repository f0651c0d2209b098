# The readers of users' files, which fuzzers link without the rest.
add_library(wakedb_cli_parts STATIC
  hidden_values.cc
  import/cell_value.cc
  import/csv_doubts.cc
  import/csv_header.cc
  import/csv_reader.cc
  import/csv_rows.cc
  import/field_names.cc
  import/json_rows.cc
  import/number_reader.cc
  json_number.cc
  key_list.cc
  row_edit.cc
  row_size.cc
  transaction_request.cc
)
target_include_directories(wakedb_cli_parts PUBLIC .)
target_link_libraries(wakedb_cli_parts PUBLIC wakedb_program)

add_library(wakedb_commands STATIC
  change_output.cc
  clock_stretches.cc
  commands.cc
  field_texts.cc
  history_gaps.cc
  import/conflict_finder.cc
  import/importer.cc
  log_consumer.cc
  log_listing.cc
  log_range.cc
  made_database.cc
  parameters.cc
  progress_line.cc
  schema_argument.cc
  sql_output.cc
  text_table.cc
  transaction_output.cc

  apply.cc
  backup.cc
  compact.cc
  consumers.cc
  diff.cc
  digest.cc
  events.cc
  forget.cc
  get.cc
  history.cc
  import.cc
  init.cc
  log.cc
  migrate.cc
  pack.cc
  rebuild.cc
  replay.cc
  retention.cc
  revert.cc
  scan.cc
  schema.cc
  serve.cc
  sql.cc
  stats.cc
  trim.cc
  verify.cc
  wait.cc

  archive.cc
  archive_target.cc
  restore.cc
)
target_link_libraries(wakedb_commands
  PUBLIC wakedb_cli_parts PRIVATE wakedb_inspect wakedb_serve wakedb_sql)
if(TARGET wakedb_nats)
  target_sources(wakedb_commands PRIVATE follow.cc nats_arguments.cc promote.cc rejoin.cc relay.cc)
  target_link_libraries(wakedb_commands PRIVATE wakedb_nats)
else()
  target_sources(wakedb_commands PRIVATE without_nats.cc)
endif()

add_executable(wakedb-cli main.cc)
set_target_properties(wakedb-cli PROPERTIES OUTPUT_NAME wakedb)
target_link_libraries(wakedb-cli PRIVATE wakedb_commands)
