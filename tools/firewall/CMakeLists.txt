add_executable(wakedb-firewall exec_provider.cc main.cc provider_settings.cc run.cc)
target_link_libraries(wakedb-firewall PRIVATE wakedb_firewall wakedb_program)

pkg_check_modules(nftables QUIET IMPORTED_TARGET libnftables>=1.0.6)
if(nftables_FOUND)
  target_sources(wakedb-firewall PRIVATE nftables_listing.cc nftables_provider.cc)
  target_link_libraries(wakedb-firewall PRIVATE PkgConfig::nftables)
else()
  message(WARNING
    "libnftables 1.0.6 or later was not found, so wakedb-firewall has only the exec provider")
  target_sources(wakedb-firewall PRIVATE without_nftables.cc)
endif()
