# What the commands and the HTTP routes share: they read a database by the same parameters, and
# answer in the same JSON.
add_library(wakedb_inspect STATIC
  alignment.cc
  change_csv.cc
  consumer_json.cc
  field_diff.cc
  key_argument.cc
  revision_argument.cc
  row_columns.cc
  scan_bounds.cc
  table_view.cc
  transaction_json.cc
)
target_include_directories(wakedb_inspect PUBLIC ..)
target_link_libraries(wakedb_inspect PUBLIC wakedb_program)
