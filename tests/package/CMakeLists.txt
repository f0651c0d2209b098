# ./run builds this program outside the checkout. Here it is built too, so that tools/lint can read
# it and a change of API shows at once.
add_executable(package_program main.cc)
wakedb_add_schema(package_program tasks.fbs)
target_link_libraries(package_program PRIVATE wakedb::wakedb)
