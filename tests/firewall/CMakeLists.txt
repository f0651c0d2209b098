wakedb_add_test(firewall_test
  SOURCES firewaller_test.cc nftables_test.cc program_test.cc scenarios_test.cc
  LIBRARIES wakedb_firewall simdjson::simdjson)
add_dependencies(firewall_test wakedb-firewall wakedb-cli)
set_source_files_properties(program_test.cc PROPERTIES
  COMPILE_DEFINITIONS "WAKEDB_PROGRAM=\"$<TARGET_FILE:wakedb-cli>\"")
target_compile_definitions(firewall_test PRIVATE
  "WAKEDB_FIREWALL=\"$<TARGET_FILE:wakedb-firewall>\"")
