# The parts that tests and fuzzers link without the program.
add_library(wakedb_cli_parts STATIC
  alignment.cc
  change_output.cc
  consumer_json.cc
  field_diff.cc
  import/cell_value.cc
  import/csv_header.cc
  import/csv_reader.cc
  import/csv_rows.cc
  import/external_sort.cc
  import/spool.cc
  log_range.cc
  parameters.cc
  scan_bounds.cc
  table_view.cc
  transaction_output.cc
  transaction_request.cc
)
target_include_directories(wakedb_cli_parts PUBLIC .)
target_link_libraries(wakedb_cli_parts PUBLIC wakedb::wakedb wakedb_program)

add_executable(wakedb-cli
  field_texts.cc
  import/conflict_finder.cc
  import/importer.cc
  import/kept_secrets.cc
  log_digest.cc
  main.cc
  nats_arguments.cc
  progress.cc
  schema_argument.cc
  text_table.cc

  apply.cc
  backup.cc
  consumers.cc
  diff.cc
  digest.cc
  events.cc
  follow.cc
  get.cc
  history.cc
  import.cc
  init.cc
  log.cc
  rebuild.cc
  relay.cc
  replay.cc
  retention.cc
  migrate.cc
  scan.cc
  schema.cc
  serve.cc
  stats.cc
  trim.cc
  verify.cc
  wait.cc
)
set_target_properties(wakedb-cli PROPERTIES OUTPUT_NAME wakedb)
find_package(OpenSSL REQUIRED COMPONENTS Crypto)
target_link_libraries(wakedb-cli PRIVATE wakedb_cli_parts wakedb_nats wakedb_serve OpenSSL::Crypto)
