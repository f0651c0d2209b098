# wakedb's tables and log as virtual tables of SQLite.
pkg_check_modules(sqlite3 REQUIRED IMPORTED_TARGET sqlite3>=3.38)

# These call SQLite through the pointers that it gives an extension, so the same objects serve
# whichever SQLite loads them.
add_library(wakedb_sql_tables OBJECT
  attach.cc
  collations.cc
  columns.cc
  comparison.cc
  log_table.cc
  row_plan.cc
  row_table.cc
  session.cc
  virtual_table.cc
)
set_target_properties(wakedb_sql_tables PROPERTIES
  POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden)
target_include_directories(wakedb_sql_tables
  PUBLIC .. PRIVATE ${sqlite3_INCLUDE_DIRS} ${wakedb_include_directories})
target_link_libraries(wakedb_sql_tables PRIVATE fmt::fmt)

# For programs that link SQLite themselves.
add_library(wakedb_sql STATIC connection.cc)
set_target_properties(wakedb_sql PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_link_libraries(wakedb_sql PUBLIC wakedb_sql_tables wakedb::wakedb PkgConfig::sqlite3)

# The loadable extension. It shares libwakedb with whatever else its process loads, since LMDB allows
# a process to open a database only once.
add_library(wakedb_sqlite MODULE extension.cc)
set_target_properties(wakedb_sqlite PROPERTIES
  PREFIX "" LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib" INSTALL_RPATH "$ORIGIN")
target_link_libraries(wakedb_sqlite PRIVATE wakedb_sql_tables wakedb::shared fmt::fmt)
