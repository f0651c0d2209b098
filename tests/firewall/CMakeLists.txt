wakedb_add_test(firewall_test
  SOURCES firewaller_test.cc nftables_listing_test.cc program_test.cc
    scenarios_test.cc ${PROJECT_SOURCE_DIR}/tools/firewall/nftables_listing.cc
  LIBRARIES wakedb_firewall wakedb_program simdjson::simdjson)
target_include_directories(firewall_test PRIVATE ${PROJECT_SOURCE_DIR}/tools/firewall)
add_dependencies(firewall_test wakedb-firewall wakedb-cli)
set_source_files_properties(program_test.cc PROPERTIES
  COMPILE_DEFINITIONS "WAKEDB_PROGRAM=\"$<TARGET_FILE:wakedb-cli>\"")
target_compile_definitions(firewall_test PRIVATE
  "WAKEDB_FIREWALL=\"$<TARGET_FILE:wakedb-firewall>\"")
if(nftables_FOUND)
  target_sources(firewall_test PRIVATE nftables_test.cc)
endif()
