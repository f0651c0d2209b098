# What `cmake --install` puts where. No installed file names the prefix, so the tree may be moved.

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME wakedb)
set(staged "${PROJECT_BINARY_DIR}/staged")

# The library, for compilers.
set_target_properties(wakedb-generate PROPERTIES EXPORT_NAME generate)
install(TARGETS wakedb_shared wakedb_c_shared wakedb-generate EXPORT wakedb-shared
  INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
install(TARGETS wakedb_static EXPORT wakedb-static
  INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
foreach(directory IN LISTS wakedb_include_directories)
  install(DIRECTORY "${directory}/wakedb" TYPE INCLUDE)
endforeach()
install(TARGETS wakedb_c_static)
install(FILES c/include/wakedb/wakedb_c.h DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}/wakedb")
install(FILES schema/wakedb.fbs DESTINATION "${CMAKE_INSTALL_DATADIR}/wakedb")

# For find_package.
set(package_directory "${CMAKE_INSTALL_LIBDIR}/cmake/wakedb")
install(EXPORT wakedb-shared NAMESPACE wakedb:: DESTINATION "${package_directory}")
install(EXPORT wakedb-static NAMESPACE wakedb:: DESTINATION "${package_directory}")
# A program that was written for an earlier release keeps working, even across a major version.
write_basic_package_version_file("${staged}/wakedb-config-version.cmake"
  COMPATIBILITY AnyNewerVersion)
install(
  FILES cmake/AddSchema.cmake cmake/Lmdb.cmake cmake/wakedb-config.cmake
    "${staged}/wakedb-config-version.cmake"
  DESTINATION "${package_directory}")

# For pkg-config.
cmake_path(RELATIVE_PATH CMAKE_INSTALL_PREFIX
  BASE_DIRECTORY "${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig" OUTPUT_VARIABLE pc_to_prefix)
foreach(kind BINDIR INCLUDEDIR LIBDIR)
  cmake_path(RELATIVE_PATH CMAKE_INSTALL_FULL_${kind}
    BASE_DIRECTORY "${CMAKE_INSTALL_PREFIX}" OUTPUT_VARIABLE prefix_to_${kind})
endforeach()
foreach(file wakedb.pc wakedb-c.pc)
  configure_file(cmake/${file}.in "${staged}/${file}" @ONLY)
  install(FILES "${staged}/${file}" DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")
endforeach()

install(FILES README.md CHANGELOG.md DESTINATION "${CMAKE_INSTALL_DATADIR}/doc/wakedb")
install(DIRECTORY docs examples DESTINATION "${CMAKE_INSTALL_DATADIR}/doc/wakedb"
  PATTERN __pycache__ EXCLUDE)
install(CODE "set(manual \"${CMAKE_INSTALL_DATADIR}/doc/wakedb\")
  set(headers \"${CMAKE_INSTALL_INCLUDEDIR}\")")
install(SCRIPT cmake/RelinkManual.cmake)

set(linked wakedb_shared wakedb-generate)
if(WAKEDB_BUILD_PROGRAMS)
  set(programs wakedb-cli wakedb-autoscale wakedb-firewall)
  install(TARGETS ${programs})
  # Beside the libraries, where SQLite finds it by its name alone.
  install(TARGETS wakedb_sqlite LIBRARY DESTINATION "${CMAKE_INSTALL_LIBDIR}")
  list(APPEND linked ${programs} wakedb_sqlite)

  set(completions "")
  foreach(program IN LISTS programs)
    string(REPLACE -cli "" name ${program})
    add_custom_command(OUTPUT "${staged}/${name}"
      COMMAND ${program} completion bash > "${staged}/${name}"
      DEPENDS ${program}
      VERBATIM)
    list(APPEND completions "${staged}/${name}")
  endforeach()
  add_custom_target(wakedb_completions ALL DEPENDS ${completions})
  install(FILES ${completions} DESTINATION "${CMAKE_INSTALL_DATADIR}/bash-completion/completions")
endif()

if(WAKEDB_BUILD_BENCH)
  # A component of its own keeps it, and the databases that it links, out of the Debian package.
  install(TARGETS wakedb-bench COMPONENT bench OPTIONAL)
  list(APPEND linked wakedb-bench)
endif()

# They go on finding libraries that are outside the system's directories.
set_target_properties(${linked} PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
