# Each target is a libFuzzer program under the presets "asan" and "fuzz". In any other build it is a
# test that replays the inputs in tests/data/fuzz/NAME.
option(WAKEDB_LIBFUZZER "Link the fuzz targets with libFuzzer" OFF)

add_library(wakedb_fuzz_rows STATIC row_checks.cc target.cc)
target_link_libraries(wakedb_fuzz_rows PUBLIC wakedb_test_support fmt::fmt)
if(WAKEDB_LIBFUZZER)
  target_compile_options(wakedb_fuzz_rows PUBLIC -O1)
  target_link_options(wakedb_fuzz_rows PUBLIC -fsanitize=fuzzer)
else()
  target_sources(wakedb_fuzz_rows PRIVATE replay.cc)
endif()

add_library(wakedb_fuzz_input STATIC chunked_input.cc sample_database.cc)
target_link_libraries(wakedb_fuzz_input PUBLIC wakedb_fuzz_rows wakedb_cli_parts)

function(wakedb_add_fuzzer name)
  add_executable(${name}_fuzzer ${name}_fuzzer.cc)
  target_link_libraries(${name}_fuzzer PRIVATE ${ARGN})
  if(NOT WAKEDB_LIBFUZZER)
    add_test(NAME FuzzCorpus.${name}
      COMMAND ${name}_fuzzer "${PROJECT_SOURCE_DIR}/tests/data/fuzz/${name}")
  endif()
endfunction()

wakedb_add_fuzzer(row wakedb_fuzz_rows)
wakedb_add_fuzzer(schema wakedb_fuzz_rows)
wakedb_add_fuzzer(json wakedb_fuzz_input simdjson::simdjson)
wakedb_add_fuzzer(csv wakedb_fuzz_input)
wakedb_add_fuzzer(filter wakedb_fuzz_input wakedb_inspect)
wakedb_add_fuzzer(log wakedb_fuzz_input flatbuffers::flatbuffers)
target_sources(log_fuzzer PRIVATE segment_checks.cc)
wakedb_add_fuzzer(pack wakedb_fuzz_rows flatbuffers::flatbuffers PkgConfig::zstd)
# Segments, packs and frames are private to the library.
foreach(target log_fuzzer pack_fuzzer)
  target_include_directories(${target} PRIVATE
    "${PROJECT_SOURCE_DIR}/db" "${PROJECT_BINARY_DIR}/db/generated")
endforeach()
