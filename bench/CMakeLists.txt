wakedb_find_package(benchmark 1.7)
wakedb_find_package(CLI11 2.1)

# The data, its checks and the running of benchmarks, which know no engine.
add_library(wakedb_bench_trial STATIC
  child.cc
  contents.cc
  device_text.cc
  model.cc
  row_picker.cc
  run.cc
  statistics.cc
  trial.cc
  usage.cc
  workspace.cc
)
target_include_directories(wakedb_bench_trial PUBLIC .)
target_link_libraries(wakedb_bench_trial PUBLIC wakedb::wakedb PRIVATE fmt::fmt PkgConfig::xxhash)

add_library(wakedb_bench_report STATIC
  report/chart.cc
  report/plan.cc
  report/report.cc
  report/results.cc
  report/tables.cc
)
target_link_libraries(wakedb_bench_report PUBLIC wakedb_bench_trial PRIVATE fmt::fmt)

add_executable(wakedb-bench
  command_line.cc
  engines/lmdb.cc
  engines/packing.cc
  engines/wakedb.cc
  history/history_benchmarks.cc
  history/index_benchmarks.cc
  history/long_log.cc
  history/meter_rows.cc
  main.cc
  workloads/bare_log.cc
  workloads/commit_queue.cc
  workloads/heartbeat.cc
  workloads/late_opener.cc
  workloads/log.cc
  workloads/read.cc
  workloads/subscribers.cc
  workloads/wake.cc
  workloads/workload.cc
  workloads/write.cc
  workloads/archive.cc
)
wakedb_add_schema(wakedb-bench engines/items.fbs)
wakedb_add_schema(wakedb-bench history/meters.fbs)
target_link_libraries(wakedb-bench PRIVATE
  wakedb_bench_report wakedb::lmdb benchmark::benchmark CLI11::CLI11 fmt::fmt)
# For workloads/wake.cc, which says why.
target_link_options(wakedb-bench PRIVATE LINKER:--wrap=fdatasync)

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
  # One that lies in a prefix of its own may need the newer C++ library that lies beside it.
  target_link_directories(wakedb-bench PRIVATE ${${module}_LIBRARY_DIRS})
  set_property(SOURCE main.cc APPEND PROPERTY COMPILE_DEFINITIONS WAKEDB_BENCH_${upper_name})
endfunction()

wakedb_bench_add_peer(sqlite sqlite3)
wakedb_bench_add_peer(rocksdb rocksdb)

if(TARGET wakedb_sql)
  target_sources(wakedb-bench PRIVATE history/sql_benchmarks.cc)
  target_link_libraries(wakedb-bench PRIVATE wakedb_sql)
  target_compile_definitions(wakedb-bench PRIVATE WAKEDB_BENCH_SQL)
endif()

# Debian puts it in sbin, which a user's PATH may lack.
find_program(WAKEDB_NATS_SERVER nats-server PATHS /usr/sbin)
if(TARGET wakedb_nats AND WAKEDB_NATS_SERVER)
  target_sources(wakedb-bench PRIVATE workloads/relay.cc)
  target_link_libraries(wakedb-bench PRIVATE wakedb_nats PkgConfig::libnats)
  set_property(SOURCE workloads/relay.cc workloads/workload.cc
    PROPERTY COMPILE_DEFINITIONS "WAKEDB_NATS_SERVER=\"${WAKEDB_NATS_SERVER}\"")
else()
  message(STATUS "wakedb-bench leaves out relay: it needs the programs and nats-server")
endif()
