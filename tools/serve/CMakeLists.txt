# What `wakedb serve` is made of.
find_package(OpenSSL 3.0 REQUIRED COMPONENTS Crypto)
pkg_check_modules(microhttpd REQUIRED IMPORTED_TARGET libmicrohttpd>=0.9.75)

# The audit page goes into the program as it is written.
file(GLOB page_files CONFIGURE_DEPENDS page/*.html page/*.css page/*.js page/*.svg)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${page_files})
set(WAKEDB_PAGE_FILES "")
foreach(path IN LISTS page_files)
  cmake_path(GET path FILENAME name)
  file(READ "${path}" content)
  string(APPEND WAKEDB_PAGE_FILES "{\"${name}\", R\"page(${content})page\"},\n")
endforeach()
configure_file(page_files.h.in generated/page_files.h @ONLY)

add_library(wakedb_serve STATIC
  access.cc
  address.cc
  connections.cc
  consumer_routes.cc
  database_files.cc
  download.cc
  event_stream.cc
  http.cc
  http_server.cc
  listener.cc
  log_bounds.cc
  log_download.cc
  log_routes.cc
  log_search.cc
  metrics.cc
  page_route.cc
  paging.cc
  peer.cc
  permissions.cc
  positions.cc
  reply.cc
  routes.cc
  row_routes.cc
  schema_route.cc
  status_route.cc
  stream_slot.cc
  table_floors.cc
  target.cc
  user_namespace.cc
)
target_include_directories(wakedb_serve PUBLIC .. PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/generated")
target_link_libraries(wakedb_serve PUBLIC wakedb_inspect
  PRIVATE PkgConfig::microhttpd OpenSSL::Crypto)
