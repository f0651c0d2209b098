add_library(crash_test_support STATIC
  disk_state.cc ledger.cc people.cc simulated_disk.cc workload.cc)
target_link_libraries(crash_test_support PUBLIC db_test_schema wakedb_test_support)
# It runs for each of thousands of disk states.
target_compile_options(crash_test_support PRIVATE -O1)

# A program that uses a SimulatedDisk needs this too. It replaces functions of the C library.
add_library(crash_test_lmdb_writes OBJECT lmdb_writes.cc)
target_link_libraries(crash_test_lmdb_writes PUBLIC crash_test_support ${CMAKE_DL_LIBS})

wakedb_add_test(crash_test
  SOURCES
    crowd.cc
    full_disk_test.cc
    interleaving_test.cc
    kill_test.cc
    pack_race_test.cc
    power_loss_test.cc
    rewind_test.cc
  LIBRARIES crash_test_lmdb_writes crash_test_support wakedb::wakedb)

# A program of its own, since it replaces functions of the C library.
wakedb_add_test(fault_test
  SOURCES fault_test.cc stepped_fold_test.cc system_faults.cc
  LIBRARIES crash_test_support ${CMAKE_DL_LIBS})
# A sanitizer calls some of them before it is ready for instrumented code, even an inline function.
set_source_files_properties(lmdb_writes.cc system_faults.cc
  PROPERTIES COMPILE_OPTIONS "-O2;-fno-sanitize=all")
