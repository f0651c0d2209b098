add_executable(wakedb-cli
  field_texts.cc
  json_input.cc
  json_parts.cc
  log_range.cc
  main.cc
  parameters.cc
  progress.cc
  quantities.cc
  text_table.cc
  time_text.cc
  transaction_output.cc
  transaction_request.cc

  apply.cc
  consumers.cc
  events.cc
  get.cc
  init.cc
  log.cc
  retention.cc
  scan.cc
  schema.cc
  stats.cc
  trim.cc
  wait.cc
)
set_target_properties(wakedb-cli PROPERTIES OUTPUT_NAME wakedb)
target_link_libraries(wakedb-cli PRIVATE wakedb::wakedb wakedb_program simdjson::simdjson)
