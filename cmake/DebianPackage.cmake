# The .deb, which tools/package makes.

set(CPACK_GENERATOR DEB)
set(CPACK_INSTALL_CMAKE_PROJECTS "${PROJECT_BINARY_DIR};wakedb;wakedb;/")
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
  OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_MAINTAINER "The wakedb project" CACHE STRING "The .deb's Maintainer field")
set(CPACK_DEBIAN_PACKAGE_SECTION database)
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
  "The wakedb command, the autoscaler and the firewaller, with the C and C++
libraries, their headers and the header generator.")
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY ">=")
# Only the static library needs the -dev packages.
set(CPACK_DEBIAN_PACKAGE_SUGGESTS
  "bash-completion, libflatbuffers-dev, libfmt-dev, liblmdb-dev, libsimdjson-dev, libssl-dev, libxxhash-dev, libzstd-dev, rclone")

include(CPack)
