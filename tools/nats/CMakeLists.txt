# The relay and the follower, without their command lines.
pkg_check_modules(libnats REQUIRED IMPORTED_TARGET GLOBAL libnats)
find_package(OpenSSL REQUIRED COMPONENTS Crypto)

add_library(wakedb_nats STATIC
  connection.cc
  mark.cc
  message_source.cc
  pipeline.cc
  record_reader.cc
  relay.cc
  relay_state.cc
  replicator.cc
  resumption.cc
  retry.cc
  subjects.cc
)
target_include_directories(wakedb_nats PUBLIC ..)
target_link_libraries(wakedb_nats
  PUBLIC wakedb::wakedb wakedb_program
  PRIVATE PkgConfig::libnats OpenSSL::Crypto)
