wakedb_add_test(bench_test
  SOURCES heartbeat_test.cc report_test.cc run_test.cc trial_test.cc
  LIBRARIES wakedb_bench_report PkgConfig::zstd)

# Each run checks what it wrote and read, and the program fails if any run does.
function(wakedb_add_bench_run name)
  add_test(NAME Bench.${name}
    COMMAND wakedb-bench --rows 1000 --changes 120 --gets 1050 --log-size 1
      --heartbeat-rows 1000 --heartbeats 1250 ${ARGN})
  set_tests_properties(Bench.${name} PROPERTIES TIMEOUT 300)
endfunction()

wakedb_add_bench_run(EveryEngineDoesEveryWorkload)
wakedb_add_bench_run(RowSizeAndDistributionCanBeChosen
  --row-size 5000 --distribution zipfian "--benchmark_filter=^(write_durable_100|get|replay)/")
wakedb_add_bench_run(ThreadsCanBeChosen --threads 3 "--benchmark_filter=^write_threads_3/")
wakedb_add_bench_run(ReportRunsAndDrawsAChart
  --report --repetitions 1 --chart "${CMAKE_CURRENT_BINARY_DIR}/report.svg")
wakedb_add_bench_run(NamesHaveNoSuffix "--benchmark_filter=^get/wakedb$")
wakedb_add_bench_run(LargestRowsHalfFillTheOverlay --row-size 65536 "--benchmark_filter=^get/wakedb")
wakedb_add_bench_run(ReportRefusesAFlagThatItWouldIgnore --report --benchmark_format=json)
set_tests_properties(Bench.ReportRefusesAFlagThatItWouldIgnore PROPERTIES
  PASS_REGULAR_EXPRESSION "a report does not take --benchmark_format")
wakedb_add_bench_run(CsvNamesAWorkloadThatDoesNotFitItsColumns
  --benchmark_format=csv "--benchmark_filter=^(write_durable_100|get)/wakedb")
set_tests_properties(Bench.CsvNamesAWorkloadThatDoesNotFitItsColumns PROPERTIES
  PASS_REGULAR_EXPRESSION "get/wakedb.*CSV has no columns")
