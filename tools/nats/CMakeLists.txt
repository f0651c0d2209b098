# The relay and the follower, without their command lines.
pkg_check_modules(libnats QUIET IMPORTED_TARGET GLOBAL libnats>=3.4)
if(NOT libnats_FOUND)
  message(WARNING "libnats 3.4 or later was not found, so relay and follow are left out of wakedb")
  return()
endif()
find_package(OpenSSL 3.0 REQUIRED COMPONENTS Crypto)

add_library(wakedb_nats STATIC
  connection.cc
  interrupter.cc
  mark.cc
  message_source.cc
  pipeline.cc
  promotion.cc
  record_reader.cc
  record_sender.cc
  record_stream.cc
  rejoining.cc
  relay.cc
  relay_state.cc
  relay_streams.cc
  replicator.cc
  resumption.cc
  retry.cc
  stream_settings.cc
  subjects.cc
)
target_include_directories(wakedb_nats PUBLIC ..)
target_link_libraries(wakedb_nats
  PUBLIC wakedb::wakedb wakedb_program
  PRIVATE PkgConfig::libnats OpenSSL::Crypto simdjson::simdjson)
