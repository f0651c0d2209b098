# The firewaller is no part of the library, and sees only its public headers.
add_library(wakedb_firewall STATIC
  demand.cc
  firewaller.cc
  ports.cc
  topology.cc
)
wakedb_add_schema(wakedb_firewall firewall.fbs)
target_include_directories(wakedb_firewall PUBLIC include)
target_link_libraries(wakedb_firewall PUBLIC wakedb::wakedb PRIVATE fmt::fmt)
