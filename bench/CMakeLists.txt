find_package(benchmark CONFIG REQUIRED)
find_package(CLI11 CONFIG REQUIRED)

# The data and its checks, which know no engine.
add_library(wakedb_bench_trial STATIC
  contents.cc
  model.cc
  row_picker.cc
  scratch_directory.cc
  trial.cc
)
target_include_directories(wakedb_bench_trial PUBLIC .)
target_link_libraries(wakedb_bench_trial PRIVATE fmt::fmt PkgConfig::xxhash)

add_executable(wakedb-bench
  command_line.cc
  engines/lmdb.cc
  engines/packing.cc
  engines/wakedb.cc
  heap_watch.cc
  history/history_benchmarks.cc
  history/long_log.cc
  main.cc
  stopwatch.cc
  workloads/get.cc
  workloads/write_durable.cc
)
wakedb_add_schema(wakedb-bench engines/items.fbs)
target_link_libraries(wakedb-bench PRIVATE
  wakedb_bench_trial wakedb::wakedb wakedb::lmdb benchmark::benchmark CLI11::CLI11 fmt::fmt)
set_property(SOURCE engines/wakedb.cc
  PROPERTY COMPILE_DEFINITIONS "WAKEDB_VERSION=\"${PROJECT_VERSION}\"")

# Adds the engine `name` if pkg-config finds `module`.
function(wakedb_bench_add_peer name module)
  pkg_check_modules(${module} QUIET IMPORTED_TARGET ${module})
  if(NOT ${module}_FOUND)
    message(STATUS "wakedb-bench leaves out ${name}: its library was not found")
    return()
  endif()
  string(TOUPPER ${name} upper_name)
  target_sources(wakedb-bench PRIVATE engines/${name}.cc)
  target_link_libraries(wakedb-bench PRIVATE PkgConfig::${module})
  set_property(SOURCE main.cc APPEND PROPERTY COMPILE_DEFINITIONS WAKEDB_BENCH_${upper_name})
endfunction()

wakedb_bench_add_peer(sqlite sqlite3)
wakedb_bench_add_peer(rocksdb rocksdb)
