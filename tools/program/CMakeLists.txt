# What wakedb's programs share: the command line, exit codes, input, output, signals and settings.
wakedb_find_package(CLI11 2.1)

add_library(wakedb_program STATIC
  activity_log.cc
  arguments.cc
  call_lock.cc
  command_line.cc
  completion.cc
  csv.cc
  field_type.cc
  help.cc
  json_input.cc
  json_parts.cc
  lock_waits.cc
  output.cc
  output_receipt.cc
  program.cc
  quantities.cc
  run_process.cc
  settings_file.cc
  stop_signal.cc
  terminal_text.cc
  text_input.cc
  text_parts.cc
  typed_words.cc
)
target_include_directories(wakedb_program PUBLIC include)
target_link_libraries(wakedb_program
  PUBLIC wakedb::wakedb fmt::fmt PRIVATE CLI11::CLI11 simdjson::simdjson Threads::Threads)
