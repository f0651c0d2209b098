pkg_check_modules(nftables REQUIRED IMPORTED_TARGET libnftables)

add_executable(wakedb-firewall
  exec_provider.cc
  main.cc
  nftables_listing.cc
  nftables_provider.cc
  provider_settings.cc
  run.cc
)
target_link_libraries(wakedb-firewall PRIVATE wakedb_firewall wakedb_program PkgConfig::nftables)
