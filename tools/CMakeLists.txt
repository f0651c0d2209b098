add_subdirectory(program)
add_subdirectory(cli)
add_subdirectory(firewall)
add_subdirectory(autoscale)
