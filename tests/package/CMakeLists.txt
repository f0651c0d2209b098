# ./run builds this program outside the checkout. Here it is built too, so that tools/lint can read
# it and a change of API shows at once.
add_executable(package_program main.cc)
wakedb_add_schema(package_program tasks.fbs)
target_link_libraries(package_program PRIVATE wakedb::wakedb)

# The same for the stand-ins, which ./run builds into programs that lack the optional libraries.
if(WAKEDB_BUILD_PROGRAMS)
  add_library(package_stand_ins OBJECT
    "${PROJECT_SOURCE_DIR}/tools/cli/without_nats.cc"
    "${PROJECT_SOURCE_DIR}/tools/firewall/without_nftables.cc")
  target_link_libraries(package_stand_ins PRIVATE wakedb_firewall wakedb_program)
endif()
