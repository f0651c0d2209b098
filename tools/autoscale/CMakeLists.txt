# All but the commands, so that tests can link it.
add_library(wakedb_autoscale_tool STATIC
  detached_process.cc
  exec_servers.cc
  haproxy.cc
  local_servers.cc
  marked_processes.cc
  provider_claim.cc
  server_options.cc
  settings.cc
  situation_json.cc
  socket.cc
  words.cc
)
target_include_directories(wakedb_autoscale_tool PUBLIC .)
target_link_libraries(wakedb_autoscale_tool PUBLIC wakedb_autoscale wakedb_program)

add_executable(wakedb-autoscale main.cc plan.cc run.cc)
target_link_libraries(wakedb-autoscale PRIVATE wakedb_autoscale_tool)
